import type { Grants } from '../contracts/plan.ts'
import type { Scorer } from '../contracts/scorer.ts'
import { type CommandSpec, commandScorer, HIDDEN } from '../scorers/command.ts'
import type { SuitePlanning } from './planning.ts'
import { planFolder } from './suite-folder.ts'

/** A `command` scorer, with its `files` read and hidden from every agent. `grants` are the verifier's. */
export async function planCommandScorer(
  name: string,
  spec: CommandSpec,
  grants: Grants,
  planning: SuitePlanning,
): Promise<Scorer> {
  if (spec.files === undefined) return commandScorer(name, spec, null, grants)
  const hidden = await planFolder(spec.files, HIDDEN.files, { [HIDDEN.aside]: 0o777 }, planning)
  for (const path of [spec.files, ...hidden.linked]) planning.hidden.add(path)
  return commandScorer(name, spec, hidden, grants)
}
