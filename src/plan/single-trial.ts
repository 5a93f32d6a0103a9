import type { Project } from '../config/project.ts'
import type { Trial } from '../contracts/plan.ts'
import type { TrialOptions } from '../contracts/suite-schema.ts'
import { ConfigError } from '../input/errors.ts'
import { planSuites, trialsOf } from './index.ts'

const TRIAL_KEYS = [
  'isolation',
  'limits',
  'prices',
  'verifier',
  'retries',
  'environment',
  'internet',
  'answer_file',
  'workspace',
  'services',
  'reward',
]

/** Plans one trial as a suite of its own. Of the project's defaults it takes only the keys that a trial has. */
export async function planSingleTrial(
  project: Project,
  options: TrialOptions,
  { name, folder, file }: { name: string; folder: string; file?: string },
): Promise<Trial> {
  if (!options?.task || !options.agent) throw new ConfigError('a trial needs a "task" and an "agent"')
  if (typeof options.agent.harness !== 'string')
    throw new ConfigError('a trial\'s "agent" must be a mapping with a "harness", such as { harness: "oracle" }')
  if ('matrix' in options.agent) throw new ConfigError('a single trial has one agent, so it takes no "matrix"')
  const { task, agent: namedAgent, treatment: namedTreatment, ...settings } = options
  const { name: agentName = agentNameFor(namedAgent.harness), ...agent } = namedAgent
  const { name: treatmentName = namedTreatment ? 'treated' : 'open', ...treatment } = namedTreatment ?? {}
  const value = {
    ...settings,
    name,
    tasks: [task],
    agents: { [agentName]: agent },
    treatments: { [treatmentName]: treatment },
  }
  const defaults = Object.fromEntries(
    Object.entries(project.config.defaults ?? {}).filter(([key]) => TRIAL_KEYS.includes(key)),
  )
  const suites = await planSuites({ ...project, config: { defaults, prices: project.config.prices } }, [
    { value, folder, file },
  ])
  const trials = suites.flatMap(trialsOf)
  if (trials.length !== 1) throw new ConfigError(`"task" must name one task; it names ${trials.length}`)
  return trials[0] as Trial
}

/** A harness's name, or the stem of its file. */
export function agentNameFor(harness: string): string {
  return /([\p{L}\p{N}_-]+)(\.\w+)?$/u.exec(harness.normalize())?.[1] ?? 'agent'
}
