import { join } from 'node:path'
import { chooseSuiteFiles } from '../config/choose-suites.ts'
import type { Project } from '../config/project.ts'
import type { Trial } from '../contracts/plan.ts'
import type { SuiteConfig } from '../contracts/suite-schema.ts'
import { renderAgreement } from '../report/agreement-text.ts'
import { renderSoundness } from '../report/soundness-text.ts'
import { judgeAgreement } from '../results/agreement.ts'
import { judgeSoundness } from '../results/soundness.ts'
import { newRunId } from '../run/place.ts'
import { print } from './output.ts'
import { runInTerminal } from './terminal.ts'

/** `aec check` for whole suites: their packages and worlds as usual, and their rows by their known answers. */
export async function checkSuites(
  project: Project,
  wanted: string[],
  { concurrency, json, isolation }: { concurrency?: number; json?: boolean; isolation?: string },
): Promise<void> {
  const amend = ({ gate: _, treatments: __, min_reward: ___, ...config }: SuiteConfig): SuiteConfig => {
    const { mounts, network, secrets } = config.verifier ?? {}
    const agents = {
      oracle: { harness: 'oracle', mounts, network, secrets },
      bad: { harness: 'oracle', options: { answer: 'bad' } },
      noop: { harness: 'noop' },
    }
    return { ...config, agents, repetitions: 1, isolation: (isolation as SuiteConfig['isolation']) ?? config.isolation }
  }
  const rows = new Set<string>()
  const choose = (trials: Trial[]): Trial[] => {
    const knowsAnswers = trials.some(({ cell }) => cell.task.knownAnswers?.good ?? cell.task.knownAnswers?.bad)
    return trials.filter(({ cell: { task, agent } }) => {
      if (!task.knownAnswers) return agent.name !== 'bad'
      rows.add(task.id)
      return agent.name === 'noop' ? !knowsAnswers : task.knownAnswers[agent.name === 'bad' ? 'bad' : 'good']
    })
  }
  const { folder, manifest } = await runInTerminal(
    project,
    chooseSuiteFiles(project, wanted, process.cwd()).map((file) => ({ ...file, amend })),
    { concurrency, out: join(project.root, '.aec', 'checks', newRunId()), resume: false, latest: false, queue: '' },
    { choose },
  )
  const tasks = judgeSoundness(folder, manifest).filter(({ task }) => !rows.has(task))
  const scorers = manifest.suites.flatMap((suite) => judgeAgreement(folder, suite, rows) ?? [])
  const texts = [...(tasks.length > 0 ? [renderSoundness(tasks)] : []), ...scorers.map(renderAgreement)]
  print(json, { tasks, scorers }, [...texts, `Evidence: ${folder}`].join('\n\n'))
  process.exitCode ??= [...tasks, ...scorers].every(({ sound }) => sound) ? 0 : 1
}
