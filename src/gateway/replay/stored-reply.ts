import type { StoredReply } from '../../contracts/replay.ts'
import { parseJson } from '../../input/json.ts'
import { type Masks, replaceAt } from './masks.ts'

/** The fields in which providers stream a model's words. Inside a JSON string their quotes would be escaped. */
const PIECE =
  /("(text|content|delta|arguments|partial_json|refusal|thinking|reasoning|reasoning_content)": ?)("[^"\\\n]*(?:\\.[^"\\\n]*)*")/g
const INDEX = /"\w*index": ?\d+/g
/** What providers add to each event at random, to hide its length on the wire. */
const PADDING = /,"obfuscation":"\w*"| +(?=\}\s*$)/g
const SEQUENCE = /(?<="sequence_number": ?)\d+/
/** No JSON holds these. In a frame they stand for a piece of a text, and for the event's number. */
const [GAP, NUMBER] = ['\u0001', '\u0002']

type Body = Pick<StoredReply, 'texts' | 'runs' | 'quotes'>

/** Null for a body that is no text. `signed` are the texts that a provider would refuse if a word were changed. */
export function packBody(body: string): { packed: Body; signed: Set<number> } | null {
  if (body.includes(GAP) || body.includes(NUMBER)) return null
  const packed: Body = { texts: [], runs: [] }
  const { texts, runs } = packed
  const places = new Map<string, number>()
  const placeOf = (name: string, text: string): number => {
    if (!places.has(name)) places.set(name, texts.push(text) - 1)
    return places.get(name) as number
  }
  const signed = new Set<number>()
  let numbered = 0
  for (const event of body.split(/(?<=\n\r?\n)/)) {
    const bare = event.startsWith('{') ? event : event.replace(PADDING, '')
    const indexes = bare.match(INDEX)?.join()
    const [gaps, lengths]: [number[], number[]] = [[], []]
    const frame = bare
      .replace(PIECE, (whole, label: string, field: string, quoted: string) => {
        const piece = parseJson(quoted)
        if (typeof piece !== 'string') return whole
        const gap = placeOf(`${field} ${indexes}`, '')
        if (field === 'thinking') signed.add(gap)
        texts[gap] += piece
        gaps.push(gap)
        lengths.push(piece.length)
        return label + GAP
      })
      .replace(SEQUENCE, (number) => (number === String(numbered++) ? NUMBER : number))
    const place = placeOf(`frame ${frame}`, frame)
    const last = runs.at(-1)
    if (last?.[1] === place) {
      last[0]++
      last[3].push(...lengths)
    } else runs.push([1, place, gaps, lengths])
  }
  return { packed, signed }
}

/** The same reply, with each run of events as one. */
export function condense(body: Body): Body {
  const runs = body.runs.map(([, frame, gaps, lengths]): Body['runs'][number] => {
    const sums = gaps.map(() => 0)
    for (const [index, length] of lengths.entries()) (sums[index % gaps.length] as number) += length
    return [1, frame, gaps, sums]
  })
  return { ...body, runs }
}

/** Where a reply repeats one of its request's masked values. */
export function findQuotes(texts: string[], signed: Set<number>, values: string[], masks: Masks): Body['quotes'] {
  if (values.length === 0) return undefined
  const quotes = texts.flatMap((text, place) =>
    (signed.has(place) ? [] : masks.find(text, false)).flatMap(({ value, start, end }): NonNullable<Body['quotes']> => {
      const index = values.lastIndexOf(value)
      return index < 0 ? [] : [[place, start, end, index]]
    }),
  )
  return quotes.length > 0 ? quotes : undefined
}

/** The reply's events, quoting today's values. Null if one of those cannot be put into JSON as it is. */
export function unpackBody({ texts: stored, runs, quotes = [] }: Body, values: string[] | null): string[] | null {
  const texts = [...stored]
  const changes = values ? quotes.map(([text, start, end, index]) => ({ text, start, end, value: values[index] })) : []
  if (changes.some(({ value }) => JSON.stringify(value) !== `"${value}"`)) return null
  for (const place of new Set(changes.map(({ text }) => text))) {
    const own = changes.filter(({ text }) => text === place)
    texts[place] = replaceAt(stored[place] ?? '', own, ({ value }) => value ?? '')
  }
  /** A new value may be longer than the old one, which moves the pieces after it. */
  const moved = (text: number, at: number): number =>
    changes.length === 0
      ? at
      : changes.reduce(
          (sum, change) =>
            change.text === text && change.start < at
              ? sum + (change.value?.length ?? 0) - (Math.min(at, change.end) - change.start)
              : sum,
          at,
        )
  const read = stored.map(() => 0)
  const events: string[] = []
  let numbered = 0
  for (const [count, frame, gaps, lengths] of runs) {
    const [start = '', ...rest] = (texts[frame] ?? '').split(GAP)
    const hasNumber = texts[frame]?.includes('"sequence_number"')
    for (let event = 0; event < count; event++) {
      let text = start
      for (const [index, gap] of gaps.entries()) {
        const from = read[gap] ?? 0
        read[gap] = from + (lengths[event * gaps.length + index] ?? 0)
        text += JSON.stringify(texts[gap]?.slice(moved(gap, from), moved(gap, read[gap]))) + rest[index]
      }
      events.push(hasNumber ? text.replace(NUMBER, String(numbered++)) : text)
    }
  }
  return events
}
