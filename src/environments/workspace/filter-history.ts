import type { Version } from './read-changes.ts'

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' }
const LEFT_OUT = 'Change files that are left out\n'

/**
 * Takes files out of every commit of a `git fast-export --no-data` stream, which has one character for each byte.
 * A commit that changed nothing else loses its message too, since that is about them.
 */
export function filterHistory(
  stream: string,
  isHidden: (file: Version) => boolean,
): { stream: string; removed: string[] } {
  const parts: string[] = []
  const removed = new Set<string>()
  let message = { place: -1, hidden: 0, others: 0 }
  const endCommit = (): void => {
    if (message.hidden > 0 && message.others === 0) parts[message.place] = `data ${LEFT_OUT.length}\n${LEFT_OUT}`
  }
  for (let at = 0; at < stream.length; ) {
    const end = stream.indexOf('\n', at) + 1 || stream.length
    const line = stream.slice(at, end)
    at = end
    const [, size] = /^data (\d+)\n/.exec(line) ?? []
    const [, blob = '', written] = /^M \d+ (\w+) ([^\n]+)/.exec(line) ?? []
    if (size) {
      endCommit()
      message = { place: parts.length, hidden: 0, others: 0 }
      at += Number(size)
      parts.push(line + stream.slice(end, at))
    } else if (written && isHidden({ blob, path: unquote(written) })) {
      message.hidden++
      removed.add(`${blob} ${written}`)
      parts.push(`D ${written}\n`)
    } else {
      if (written) message.others++
      parts.push(line)
    }
  }
  endCommit()
  return { stream: parts.join(''), removed: [...removed].sort() }
}

/** Git writes an unusual path as a string of C. */
function unquote(path: string): string {
  if (!path.startsWith('"')) return path
  return path
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    )
}
