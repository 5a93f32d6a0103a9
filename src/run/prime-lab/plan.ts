import type { SuiteFile } from '../../config/choose-suites.ts'
import type { Project } from '../../config/project.ts'
import type { Cell, Suite } from '../../contracts/plan.ts'
import type { SuiteConfig } from '../../contracts/suite-schema.ts'
import { upstreamOf } from '../../gateway/providers.ts'
import { ConfigError } from '../../input/errors.ts'
import { planSuites } from '../../plan/index.ts'

/** One suite, without its gate and budget. The trainer brings the model, so its agents need no keys. */
export async function planForTraining(project: Project, files: SuiteFile[], keyless: boolean): Promise<Suite> {
  const amend = ({ gate: _, budget: __, ...config }: SuiteConfig): SuiteConfig => config
  const requests = files.map((file) => ({ ...file, amend, agentsNeedNoKey: true }))
  const [suite, other] = await planSuites(project, requests, { keyless })
  if (!suite || other) throw new ConfigError('name exactly one suite')
  if (!suite.cells.some(takesModel)) {
    const advice = 'Add one such as { harness: rlm, model: openai/gpt-5.5 }, whose model the trainer then replaces.'
    throw new ConfigError({
      ...suite.place,
      message: `no agent calls a model in OpenAI's or Anthropic's form. ${advice}`,
    })
  }
  return suite
}

/** True if its agent's calls pass through the gateway, in a form that `verifiers` reads. */
export function takesModel({ agent, harness }: Cell): boolean {
  return !harness.free && (upstreamOf(agent, false)?.api ?? 'google') !== 'google'
}
