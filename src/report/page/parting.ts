import { canonicalJson, isObject } from '../../input/json.ts'
import type { Line, SessionTree } from './session-tree.ts'

/** Where two trials first differ. A side has no line if it had ended by then. */
export interface Parting {
  /** What was compared, and how many of those were alike. */
  noun: string
  alike: number
  lines: [Line | undefined, Line | undefined]
}

/**
 * Deeds say more than words, which differ in almost any two trials. So a world's actions come first, whose tool calls
 * hold ids that always differ; then tool calls; and only then all that was said.
 */
const KINDS: [noun: string, keyOf: (line: Line) => unknown][] = [
  [
    'action',
    ({ entry }) => entry.role === 'world_action' && [entry.action, withoutReason(entry.arguments), entry.accepted],
  ],
  ['tool call', ({ entry }) => entry.role === 'tool_call' && [entry.tool_name, entry.arguments]],
  [
    'message',
    ({ entry }) =>
      (entry.role === 'assistant' || entry.role === 'tool_result' || entry.role === 'error') && entry.content,
  ],
]

/** Null if they do not differ. */
export function partingOf(one: SessionTree, other: SessionTree): Parting | null {
  for (const [noun, keyOf] of KINDS) {
    const [ours = [], theirs = []] = [one, other].map(({ lines }) => lines.filter((line) => keyOf(line) !== false))
    const isAlike = (a?: Line, b?: Line): boolean =>
      Boolean(a && b) && textOf(keyOf(a as Line)) === textOf(keyOf(b as Line))
    let alike = 0
    while (isAlike(ours[alike], theirs[alike])) alike++
    if (alike < Math.max(ours.length, theirs.length)) return { noun, alike, lines: [ours[alike], theirs[alike]] }
    if (noun === 'action' && alike > 0) return null
  }
  return null
}

/** With no sandbox, each trial's workspace has a path of its own. */
function textOf(key: unknown): string {
  return canonicalJson(key).replace(/\/aec-\w+\/w\d+\//g, '/')
}

function withoutReason(given: unknown): unknown {
  return isObject(given) ? { ...given, reason: null } : given
}
