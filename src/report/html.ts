import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { SuiteManifest } from '../contracts/manifest.ts'
import { type PlannedTrial, writeWhole } from '../evidence/run-folder.ts'
import { endingOf, rewardOf, tokensOf } from '../evidence/trial-facts.ts'
import { ownPath } from '../input/own-package.ts'
import type { Report } from '../results/judge-run.ts'
import { metricBreakdown, tagBreakdowns } from './breakdown.ts'
import { readPacks } from './pack.ts'
import { DATA_SLOT, type PageData, type PageRow } from './page-data.ts'

const MAX_BREAKDOWN_ROWS = 100
const MAX_INLINE_TRIALS = 200
const MAX_INLINE_BYTES = 4 * 1024 * 1024

/** Gathers the page's data, keeping one short row for each trial. */
export class PageTally {
  readonly #rows = new Map<string, PageRow[]>()
  readonly #first: string[] = []

  add({ name, arms }: SuiteManifest, trial: PlannedTrial): void {
    const { id, task, agent, treatment, repetition, record } = trial
    const rows = this.#rows.get(name) ?? []
    this.#rows.set(name, rows)
    if (record && this.#first.length <= MAX_INLINE_TRIALS) this.#first.push(id)
    rows.push([
      task,
      arms.findIndex((arm) => arm.agent === agent && arm.treatment === treatment),
      repetition,
      record?.attempt ?? null,
      rewardOf(record),
      record?.usage.cost_usd ?? null,
      record && tokensOf(record),
      record?.timing.agent_seconds ?? null,
      endingOf(trial),
      record?.isolation.intervened ? 1 : 0,
    ])
  }

  data({ manifest, summary }: Report): PageData {
    const { run_id, status, started_at, ended_at, shard, git } = manifest
    const suites = summary.suites.map((suite) => ({
      ...suite,
      arms: suite.arms.map(({ metrics: _, by_tag: __, ...arm }) => arm),
      breakdowns: [
        metricBreakdown(suite.arms, MAX_BREAKDOWN_ROWS) ?? [],
        tagBreakdowns(suite.arms, MAX_BREAKDOWN_ROWS),
      ].flat(),
      rows: this.#rows.get(suite.name) ?? [],
    }))
    return { run: { run_id, status, started_at, ended_at, shard, git }, suites, packs: {} }
  }

  write(report: Report): void {
    const small = this.#first.length <= MAX_INLINE_TRIALS
    const packs = small ? readPacks(report.folder, this.#first, MAX_INLINE_BYTES) : {}
    writeWhole(join(report.folder, 'report.html'), renderPage({ ...this.data(report), packs }))
  }
}

/** With no data, the page asks the server that it came from. */
export function renderPage(data: PageData | null): string {
  // Inside a script element only "<" can start markup, and JSON can spell it another way.
  const json = JSON.stringify(data).replaceAll('<', '\\u003c')
  return readFileSync(ownPath('dist/page.html'), 'utf8').replace(DATA_SLOT, () => json)
}
