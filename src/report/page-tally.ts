import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import type { PlannedTrial } from '../evidence/run-folder.ts'
import { endingOf, rewardOf, tokensOf } from '../evidence/trial-facts.ts'
import { armName } from '../evidence/trial-id.ts'
import { gateCaseName, judgeTrial } from '../results/cases.ts'
import type { JudgedSuite } from '../results/judge-run.ts'
import { referencesOf } from '../results/references.ts'
import { metricBreakdown, tagBreakdowns } from './breakdown.ts'
import type { PageData, PageRow, PageSuite } from './page-data.ts'

const MAX_BREAKDOWN_ROWS = 100
const MAX_ROW_METRICS = 30

type Gathered = Pick<PageSuite, 'task_list' | 'metric_names' | 'rows'>

/** Gathers the page's data, keeping one short row for each trial. Trials come in plan order. */
export class PageTally {
  readonly #suites = new Map<string, Gathered>()

  add(suite: SuiteManifest, trial: PlannedTrial): void {
    const { task, kind = 'artefact', tags, agent, treatment, repetition, record } = trial
    const { task_list, metric_names, rows } = this.#of(suite.name)
    if (task_list.at(-1)?.id !== task) task_list.push({ id: task, kind, tags })
    const metrics = new Map(Object.entries(record?.evaluation.metrics ?? {}))
    for (const name of metrics.keys())
      if (metric_names.length < MAX_ROW_METRICS && !metric_names.includes(name)) metric_names.push(name)
    const row: PageRow = [
      task_list.length - 1,
      suite.arms.findIndex((arm) => arm.agent === agent && arm.treatment === treatment),
      repetition,
      record?.attempt ?? null,
      rewardOf(record),
      record?.usage.cost_usd ?? null,
      record && tokensOf(record),
      record?.timing.agent_seconds ?? null,
      endingOf(trial),
      record?.isolation.intervened ? 1 : 0,
      judgeTrial(record, suite.config).state === 'failed' ? 1 : 0,
      ...metric_names.map((name) => metrics.get(name) ?? null),
    ]
    rows.push(row)
  }

  data(manifest: RunManifest, judged: JudgedSuite[]): PageData {
    const { run_id, status, started_at, ended_at, shard, git } = manifest
    const suites = judged.map((one, index) => this.#describe(manifest.suites[index] as SuiteManifest, one))
    return { run: { run_id, status, started_at, ended_at, shard, git }, suites, packs: {} }
  }

  #describe(suite: SuiteManifest, { summary, cases }: JudgedSuite): PageSuite {
    const gathered = this.#of(suite.name)
    const references = referencesOf(suite, gathered.task_list)
    const { arms } = summary
    const failed = cases
      .slice(gathered.rows.length)
      .filter(({ name, verdict }) => verdict.state === 'failed' && name !== gateCaseName(suite.name))
    return {
      ...summary,
      arms: arms.map(({ metrics: _, by_tag: __, ...arm }) => ({ ...arm, reference: references.get(armName(arm)) })),
      breakdowns: [metricBreakdown(arms, MAX_BREAKDOWN_ROWS) ?? [], tagBreakdowns(arms, MAX_BREAKDOWN_ROWS)].flat(),
      min_reward: suite.config.min_reward ?? null,
      failed_checks: failed.map(({ name, verdict }) => ({ name, message: verdict.message })),
      ...gathered,
    }
  }

  #of(suite: string): Gathered {
    const gathered = this.#suites.get(suite) ?? { task_list: [], metric_names: [], rows: [] }
    this.#suites.set(suite, gathered)
    return gathered
  }
}
