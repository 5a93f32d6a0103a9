import { existsSync } from 'node:fs'
import { absolute } from '../files/absolute.ts'
import type { KeyPath } from '../input/validate.ts'
import type { SuitePlanning } from './planning.ts'

/** The words of a command that starts one of the user's programs, with each `./path` made absolute. */
export function resolveCommand(words: unknown[], folder: string, path: KeyPath, planning: SuitePlanning): string[] {
  return words.map((word, index) => resolveItem(String(word), folder, [...path, index], planning))
}

function resolveItem(item: string, folder: string, path: KeyPath, planning: SuitePlanning): string {
  if (!/^\.\.?\//.test(item)) {
    if (path.at(-1) === 1 && /^\w\S*\.([cm]?[jt]s|py|sh)$/.test(item) && existsSync(absolute(folder, item)))
      planning.fault(path, `"${item}" would be looked for in the workspace. For your own file, write "./${item}".`)
    return item
  }
  const resolved = absolute(folder, item)
  if (path.at(-1) !== 0 && !existsSync(resolved))
    planning.fault(path, `"${item}" does not exist (looked at ${resolved})`)
  return resolved
}
