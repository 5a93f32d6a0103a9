import { dirname, join } from 'node:path'
import { ancestors, list } from '../../files/paths.ts'

const MIN_RULES_SAVED = 8

/** Whether each real path is readable. The nearest rule at or above a path decides, and with none it is not. */
export type Rules = Map<string, boolean>

/** The part of the host's files that a sandbox shows, apart from its binds. */
export interface View {
  rules: Rules
  /** Links that lie in no readable folder but lead to something granted, each with its target. */
  links: Map<string, string>
}

export function isReadable(rules: Rules, path: string): boolean {
  return rules.get(ancestors(path).find((above) => rules.has(above)) ?? '') ?? false
}

/**
 * The same verdicts in fewer rules, outermost first. Where most of a folder is hidden, the folder is hidden and the rest
 * granted, so that thousands of task packages need one rule. The links among that rest go to `keepLink`.
 */
export function simplify(given: Rules, keepLink: (path: string) => void): Rules {
  const rules = prune(given)
  const levels: Set<string>[] = []
  const revisit = (path: string): void => {
    const depth = path.split('/').length
    levels[depth] = (levels[depth] ?? new Set<string>()).add(dirname(path))
  }
  for (const [path, readable] of rules) if (!readable) revisit(path)
  for (let depth = levels.length - 1; depth > 0; depth--) {
    for (const folder of levels[depth] ?? []) {
      const entries = list(folder)
      const rest = entries.filter(({ name }) => rules.get(join(folder, name)) !== false)
      const isAllHidden = entries.length > 0 && rest.length === 0
      if (!isAllHidden && entries.length - 2 * rest.length < MIN_RULES_SAVED) continue
      rules.set(folder, false)
      revisit(folder)
      for (const entry of rest) {
        if (entry.isSymbolicLink()) keepLink(join(folder, entry.name))
        else rules.set(join(folder, entry.name), true)
      }
    }
  }
  return prune(rules)
}

function prune(rules: Rules): Rules {
  const telling = [...rules].filter(([path, readable]) => readable !== isReadable(rules, dirname(path)))
  return new Map(telling.sort(([a], [b]) => (a < b ? -1 : 1)))
}
