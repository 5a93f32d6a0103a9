import { sampleOf } from '../analysis/rewards.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { armName } from '../evidence/trial-id.ts'
import { termsOf } from '../gate/terms.ts'

/** What an arm is measured against: another arm by its name, or a baseline's mean for each task. */
export type Reference = { arm: string } | { means: (number | null)[] }

/** By arm: what its gate compares it with, or else its agent's control. */
export function referencesOf(suite: SuiteManifest, tasks: { id: string }[]): Map<string, Reference> {
  const basis = suite.gate && termsOf(suite, suite.gate).basis
  if (!basis || !('matches' in basis)) {
    const controlOf = (agent: string): string =>
      armName(suite.arms.find((arm) => arm.agent === agent) ?? { agent, treatment: '' })
    const treated = suite.arms.filter((arm) => armName(arm) !== controlOf(arm.agent))
    return new Map(treated.map((arm) => [armName(arm), { arm: controlOf(arm.agent) }]))
  }
  const places = new Map(basis.tasks.map((task, place) => [task, place]))
  return new Map(
    basis.matches.map(({ arm, against, stored }): [string, Reference] => {
      const meanOf = ({ id }: { id: string }): number | null => {
        const { n, mean } = sampleOf(stored?.[places.get(id) ?? -1] ?? [])
        return n > 0 ? mean : null
      }
      return [armName(arm), stored ? { means: tasks.map(meanOf) } : { arm: against }]
    }),
  )
}
