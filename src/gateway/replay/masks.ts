// What differs between two runs of an unchanged agent. A mask that is too wide would hide a real change, so each one
// needs either a shape that only noise has, or words around it that say what it is.

import { dirname } from 'node:path'

const DAY_MS = 24 * 60 * 60 * 1000

interface Mask {
  name: string
  /** Only its group named `value` is masked, if it has one. */
  pattern: RegExp
  /** Equal values must stay equal, and different ones different. */
  isIdentity?: boolean
  /** It is not applied to prompts or to the descriptions of tools. */
  isForOutput?: boolean
  /** It is applied only to a value that passes this test. */
  when?(value: string): boolean
}

export interface MaskedValue {
  name: string
  value: string
  isIdentity: boolean
  start: number
  end: number
}

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)'
const WEEKDAY = '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}'
const CLOCK = String.raw`\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?`
const ISO_DATE = String.raw`\d{4}[-/]\d\d[-/]\d\d`
const DATE = String.raw`(?:${ISO_DATE}|(?:${WEEKDAY},? )?${MONTH}[a-z]{0,6} \d\d?,? \d{4})`
const STAMP = [
  String.raw`${ISO_DATE}[T ]${CLOCK}(?:Z| ?[+-]\d\d:?\d\d)?`,
  String.raw`${WEEKDAY} ${MONTH} [ \d]\d ${CLOCK} (?:[AP]M )?(?:[A-Z]{3,4} )?\d{4}`,
  String.raw`${WEEKDAY}, \d\d ${MONTH} \d{4} ${CLOCK} GMT`,
].join('|')
const SPAN = String.raw`(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds?)\b`
/** So exact that only a timer gives it. */
const TIMED = String.raw`(?:\d+\.\d{2,} ?(?:s|secs?|seconds)|\d+(?:\.\d+)? ?ms)\b`
const PHASES = String.raw`(?: \((?:[a-z]+ ${SPAN}(?:, )?)+\))?`
/** A tool's result is often JSON inside a string, where the letter of an escaped line end comes before a word. */
const WORD_START = String.raw`(?:(?<=\\[nt])|\b)`

/** A terminal's code for a colour, as it is or escaped. Test runners put them between a label and its value. */
const COLOUR = /(?:\p{Cc}|\\u001[bB]|\\x1[bB])\[[\d;]*m/gu

const BUILT_IN: Mask[] = [
  mask('uuid', '[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}', { isIdentity: true }),
  mask('today', `(?:[Tt]oday(?:'s date)?(?: is|:)|[Cc]urrent date(?: and time)?(?: is|:)) (?<value>${STAMP}|${DATE})`),
  mask(
    'file time',
    String.raw`[-dl][-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT][.+@]? +\d+ +(?:\S+ +){1,3}(?<value>${MONTH} +\d\d? +(?:\d\d:\d\d|\d{4})|${STAMP})`,
  ),
  mask('now', STAMP, { when: (value) => isNow(Date.parse(value.replace(/,(?=\d)/, '.'))) }),
  // Seconds or milliseconds since 1970. Gemini CLI makes the ids of tool calls from them.
  mask('now', String.raw`(?<![\d.])[12]\d{9}(?:\d{3}|\.\d+)?(?!\d)`, {
    when: (value) => isNow(Number(value.slice(0, 10)) * 1000),
  }),
  mask('today', DATE, { when: isToday }),
  // As GNU's mktemp, BusyBox's and Python make them. Six small letters may well be a word.
  mask(
    'temporary name',
    String.raw`/tmp/(?<value>tmp\.[A-Za-z0-9]{10}|tmp\.(?![a-z]{6})[A-Za-z0-9]{6}|tmp[a-z0-9_]{8})(?![\w-])`,
    {
      isIdentity: true,
    },
  ),
  // How Prime Agent and Claude Code name their children, and the commands that run in the background.
  mask('child', String.raw`${WORD_START}(?:sub-[0-9a-f]{8}|a[0-9a-f]{16})\b`, { isIdentity: true }),
  mask('job', String.raw`(?:with ID: |<task-id>|_id\\?": ?\\?"|/tasks/|/tool-results/)(?<value>b[0-9a-z]{8})\b`, {
    isIdentity: true,
  }),
  mask('address', ' at (?<value>0x[0-9a-f]{9,12})>'),
  mask('port', String.raw`(?:127\.0\.0\.1|localhost):(?<value>(?:3[2-9]|[45]\d|6[0-5])\d{3})\b`, { isIdentity: true }),
  ...[
    String.raw`\d (?:x?passed|x?failed|errors?|skipped|deselected|warnings?|tests?) in (?<value>${SPAN}(?: \(\d+:\d\d:\d\d\))?)`,
    `${WORD_START}(?:(?:[Ff]inished|[Cc]ompleted|Done|built|tests ran) in|[Ee]lapsed:?|[Tt]ook) (?<value>${TIMED})`,
    `${WORD_START}(?:Duration |Time: |Wall time:) +(?<value>${SPAN}${PHASES})`,
    String.raw`${WORD_START}(?:real|user|sys)(?:\t|\\t| +)(?<value>\d+m\d+\.\d+s)`,
    String.raw`${WORD_START}(?:duration_ms|durationMs|elapsed_ms)\\?"?[:>]? ?(?<value>\d+(?:\.\d+)?)`,
    String.raw`[✓✔✖×▶][^\n]{1,200}? \(?(?<value>\d+(?:\.\d+)? ?ms)\b`,
    String.raw`${WORD_START}(?:ok|FAIL) *\t\S+\t(?<value>\d+\.\d+s)`,
    String.raw`Start at +(?<value>\d\d:\d\d:\d\d)`,
  ].map((source) => mask('duration', source, { isForOutput: true })),
  mask('process', String.raw`${WORD_START}(?:PG?ID|pid|kill(?: -\w+)?)\\?"?[:= ] ?(?<value>\d+)\b`, {
    isForOutput: true,
  }),
]

/** Finds the values in a text that say nothing about the agent. */
export class Masks {
  readonly #masks: Mask[]
  readonly #written: Set<string>

  /** `written` is what `maskableIn` has found in people's own files. `scratch` is the attempt's own folder. */
  constructor(patterns: string[], written: Set<string>, scratch: string) {
    this.#masks = [...(scratch ? [folderMask(scratch)] : []), ...suiteMasks(patterns), ...BUILT_IN]
    this.#written = written
  }

  /** In the order of the text. Where two overlap, the mask that is listed first wins. */
  find(text: string, isPrompt: boolean): MaskedValue[] {
    const codes: { at: number; length: number }[] = []
    let removed = 0
    const plain = text.replace(COLOUR, (code, at: number) => {
      codes.push({ at: at - removed, length: code.length })
      removed += code.length
      return ''
    })
    let [next, shift] = [0, 0]
    /** From a place in the plain text to one in the text, for places in rising order. */
    const placeOf = (at: number): number => {
      for (let code = codes[next]; code && code.at <= at; code = codes[++next]) shift += code.length
      return at + shift
    }
    return this.#findPlain(plain, isPrompt).map((found) => ({
      ...found,
      start: placeOf(found.start),
      end: placeOf(found.end - 1) + 1,
    }))
  }

  #findPlain(text: string, isPrompt: boolean): MaskedValue[] {
    let found: MaskedValue[] = []
    for (const { name, pattern, isIdentity = false, isForOutput, when } of this.#masks) {
      if (isPrompt && isForOutput) continue
      const own: MaskedValue[] = []
      let next = 0
      pattern.lastIndex = 0
      for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
        if (match[0] === '') pattern.lastIndex++
        const [start = 0, end = 0] = match.indices?.groups?.value ?? match.indices?.[0] ?? []
        const value = text.slice(start, end)
        while ((found[next]?.end ?? Infinity) <= start) next++
        const isTaken = (found[next]?.start ?? Infinity) < end
        if (!value || isTaken || this.#written.has(match[0]) || when?.(value) === false) continue
        own.push({ name, value, isIdentity, start, end })
      }
      if (own.length > 0) found = [...found, ...own].sort((a, b) => a.start - b.start)
    }
    return found
  }
}

/** All that the masks could take for noise in a text that a person wrote. */
export function maskableIn(text: string, patterns: string[]): string[] {
  return [...suiteMasks(patterns), ...BUILT_IN].flatMap(({ pattern }) => text.match(pattern) ?? [])
}

/** Replaces stretches of a text, which must be in order and apart. */
export function replaceAt<Place extends { start: number; end: number }>(
  text: string,
  places: Place[],
  replace: (place: Place) => string,
): string {
  let [result, from] = ['', 0]
  for (const place of places) {
    result += text.slice(from, place.start) + replace(place)
    from = place.end
  }
  return result + text.slice(from)
}

/** With no sandbox, an agent sees the folders that lie beside the attempt's. Some make a name of such a path, with dashes. */
function folderMask(scratch: string): Mask {
  const root = dirname(scratch)
    .replace(/[^\w/-]/g, '\\$&')
    .replaceAll('/', '[/-]')
  return mask('folder', `${root}[/-][a-z0-9]+`)
}

function suiteMasks(patterns: string[]): Mask[] {
  return patterns.map((source) => mask('masked', source))
}

function mask(name: string, source: string, more: Partial<Mask> = {}): Mask {
  return { name, pattern: new RegExp(source, 'dg'), ...more }
}

/** Within a day, since a stamp need not name its zone, and a file may have been staged when the run began. */
function isNow(time: number): boolean {
  return Math.abs(time - Date.now()) < DAY_MS
}

/** A box keeps its clock in UTC, and an agent with no sandbox has the host's zone. */
function isToday(value: string): boolean {
  const day = new Date(value.replaceAll('-', '/')).toDateString()
  const now = new Date()
  return [now, new Date(now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate())].some(
    (date) => date.toDateString() === day,
  )
}
