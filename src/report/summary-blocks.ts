import type { Effect, GateSummary, Inference, SuiteSummary, Summary } from '../contracts/summary.ts'
import { armName } from '../evidence/trial-id.ts'
import { isSameModel } from '../providers/model-names.ts'
import { spentElsewhere } from '../results/spent.ts'
import {
  formatChange,
  formatCost,
  formatCount,
  formatInterval,
  formatMoves,
  formatReward,
  formatSeconds,
  formatSpent,
  listSome,
  plural,
} from '../text/format.ts'
import type { Block } from './blocks.ts'
import { breakdownBlocks, type Room, TERMINAL_ROOM } from './breakdown-blocks.ts'
import type { PageArm } from './page-data.ts'
import { RANKING_HINT, rankingTable } from './ranking-table.ts'

const LONG_NUMBER = 10_000
const MAX_REASON_LENGTH = 300

/** Each hand-written test's trial is a suite of its own, so when there are several they share one table. */
export function summaryBlocks({ suites }: Summary, room: Room = TERMINAL_ROOM): Block[] {
  const blocksOf = (suite: SuiteSummary): Block[] => suiteBlocks(suite, room)
  const lone = suites.filter(({ arms, gate }) => !gate && arms.length === 1 && arms[0]?.planned === 1)
  if (lone.length < 2) return suites.flatMap(blocksOf)
  const rows = lone.flatMap(({ name, arms, isolation }) =>
    arms.map((arm) => [
      name,
      armName(arm),
      formatReward(arm.mean),
      formatSpent(arm.spent),
      arm.endings[0]?.reason ?? '-',
      isolation,
    ]),
  )
  const shown = new Set(lone)
  const table = [['suite', 'arm', 'reward', 'spent', 'ended', 'isolation'], ...rows]
  return [...suites.filter((suite) => !shown.has(suite)).flatMap(blocksOf), { heading: 'Single trials' }, { table }]
}

function suiteBlocks(suite: SuiteSummary, room: Room): Block[] {
  const { name, tasks, repetitions, arms, effects, ranking, gate } = suite
  return [
    { heading: `${name}: ${plural(tasks, 'task')} × ${plural(repetitions, 'repetition')}` },
    armTable(arms),
    { lines: [...arms.flatMap(armLines), ...standingLines(suite)] },
    ...breakdownBlocks(arms, room),
    ...effectBlocks(effects),
    ...(ranking ? [{ table: rankingTable(ranking, arms) }, { lines: [ranking.sentence, RANKING_HINT] }] : []),
    ...(gate ? [gateBlock(gate)] : []),
  ]
}

function gateBlock({ message, notes }: GateSummary): Block {
  return { lines: [...message.split('\n'), ...notes] }
}

export function armTable(arms: PageArm[]): { table: string[][] } {
  // The greatest k that some arm has on all of its tasks.
  const k = Math.max(
    1,
    ...arms.flatMap(({ pass_k }) => pass_k.flatMap(({ k, tasks }) => (tasks === pass_k[0]?.tasks ? k : []))),
  )
  const pass = (arm: PageArm, key: 'pass_at_k' | 'pass_hat_k'): string => {
    const found = arm.pass_k.find((entry) => entry.k === k)
    if (!found) return '-'
    return found[key].toFixed(2) + (found.tasks === arm.pass_k[0]?.tasks ? '' : ` (${plural(found.tasks, 'task')})`)
  }
  const isJudged = arms.some(({ spent }) => spent.evaluation_usd > 0)
  const columns: [title: string, cell: (arm: PageArm) => string | number, shown?: boolean][] = [
    ['arm', armName],
    ['mean', ({ mean }) => formatReward(mean)],
    ['95% interval', ({ interval }) => formatInterval(interval, formatReward)],
    ['planned', ({ planned }) => planned],
    ['valid', ({ valid }) => valid],
    ['invalid', ({ invalid, not_run }) => invalid - not_run],
    ['unfinished', ({ not_run }) => not_run, arms.some(({ not_run }) => not_run > 0)],
    ['skipped', ({ skipped }) => skipped, arms.some(({ skipped }) => skipped > 0)],
    [`pass@${k}`, (arm) => pass(arm, 'pass_at_k')],
    [`pass^${k}`, (arm) => pass(arm, 'pass_hat_k'), k > 1],
    ['spent', ({ spent }) => formatSpent(spent)],
    ['on the agent', ({ spent }) => formatSpent({ ...spent, usd: spent.usd - spent.evaluation_usd }), isJudged],
    ['on judges and user', ({ spent }) => formatSpent({ ...spent, usd: spent.evaluation_usd }), isJudged],
    ['tokens', ({ tokens }) => (tokens !== null && tokens >= LONG_NUMBER ? formatCount(tokens) : (tokens ?? '-'))],
    ['time', ({ seconds }) => formatSeconds(seconds)],
  ]
  const kept = columns.filter(([, , shown = true]) => shown)
  return { table: [kept.map(([title]) => title), ...arms.map((arm) => kept.map(([, cell]) => String(cell(arm))))] }
}

export function effectBlocks(effects: Effect[]): Block[] {
  if (effects.length === 0) return []
  const rows = effects.map((effect) => [
    `${armName(effect)} vs ${effect.control}`,
    formatChange(effect.effect),
    formatInference(effect.on_these_tasks),
    formatInference(effect),
  ])
  return [
    { table: [['comparison', 'effect', 'on these tasks', 'on tasks like these'], ...rows] },
    { lines: effectLines(effects) },
  ]
}

export function effectLines(effects: Effect[]): string[] {
  const lines = effects.flatMap(({ sentence, moved, moved_count, dropped }) => [
    sentence,
    moved.length > 0 && `  Moved most: ${formatMoves(moved, moved_count)}.`,
    dropped.length > 0 && `  Left out, with no valid trial in one arm: ${listSome(dropped)}.`,
  ])
  return present([
    ...lines,
    'Intervals are 95% and unadjusted; p-values are Holm-adjusted.',
    effects.some(({ floored }) => floored) &&
      'The tasks differ so little that their number, not their spread, sets an interval on tasks like these.',
  ])
}

export function armLines(arm: PageArm): string[] {
  const { endings, invalid_reasons, skills, output_faults, children_aborted, intervened } = arm
  const use = skills.map(({ name, offered, read, unknown }) =>
    unknown === offered
      ? `${name} offered in ${plural(offered, 'trial')}, reading not known`
      : `${name} read in ${read} of ${plural(offered, 'trial')}${unknown > 0 ? ` (${unknown} not known)` : ''}`,
  )
  const swaps = arm.served_models.filter(({ asked, served }) => served.some((name) => !isSameModel(name, asked)))
  const facts = [
    ...swaps.map(({ asked, served }) => `asked for ${asked}, and was answered by ${listSome(served)}`),
    endings.length > 0 && `ended: ${listSome(endings.map(({ reason, trials }) => `${trials} ${reason}`))}`,
    ...invalid_reasons.map(({ code, message }) => `first invalid as ${code}: ${gistOf(message)}`),
    use.length > 0 && `skills: ${listSome(use)}`,
    output_faults > 0 && `had ${plural(output_faults, 'trial')} whose output was unreadable or broke the verifier`,
    children_aborted > 0 &&
      `had ${plural(children_aborted, 'trial')} that ended with children still at work (children_aborted)`,
    intervened > 0 &&
      `had ${plural(intervened, 'trial')} in which a person intervened, left out of means, effects and the gate`,
  ]
  return present(facts).map((fact) => `${armName(arm)} ${fact}.`)
}

/** Those of an arm's lines that tell of something amiss. */
export function armWarnings(arm: PageArm): string[] {
  return armLines({ ...arm, endings: [], skills: [] })
}

function gistOf(message: string): string {
  return message.replace(/\s+/g, ' ').slice(0, MAX_REASON_LENGTH).replace(/\.$/, '')
}

export function standingLines(suite: Omit<SuiteSummary, 'arms'> & { arms: PageArm[] }): string[] {
  const { isolation, benchmark_valid, stopped_early, arms } = suite
  const elsewhere = spentElsewhere(suite)
  const some = arms.some((arm) => arm.benchmark_valid > 0)
  const standing = benchmark_valid ? 'valid trials are' : some ? 'some trials are not' : 'trials are not'
  return present([
    `Isolation: ${isolation}; ${standing} benchmark-valid.`,
    stopped_early && 'The run stopped early, so its estimates tend to be too extreme.',
    elsewhere > 0 &&
      `Another ${formatCost(elsewhere)} was spent on attempts that belong to none of these arms' records.`,
  ])
}

export function formatInference({ interval, p_adjusted: p }: Inference): string {
  if (p === null) return '-'
  return `${formatInterval(interval, formatChange)}, p ${p < 0.001 ? '< 0.001' : `= ${p.toFixed(3)}`}`
}

function present(lines: (string | false)[]): string[] {
  return lines.filter((line) => line !== false)
}
