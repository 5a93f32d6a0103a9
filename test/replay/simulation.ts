// Made-up agents, judged by the product's own code: the steering that the scheduler obeys, and the gate's judge.
import { steeringOf } from '../../src/gate/early-stop.ts'
import { freeTrialOf } from '../../src/gate/free-trial.ts'
import { GateJudge } from '../../src/gate/judge.ts'
import { inRunOrder } from '../../src/run/order.ts'
import { filled, gateAgainst, madeUpSuite } from '../support/made-up-run.ts'

export const MARGIN = 0.1

export interface Setting {
  tasks: number
  repetitions: number
  arms: number
  rewards: 'binary' | 'graded' | 'nearly perfect'
  /**
   * Which trials leave their recording. `failing` and `passing` depend on how the trial was going. `flaky` and `race` vary
   * from run to run, and a race's winner also moves the reward. `silent` does its harm with no miss. `first call` replays nothing.
   */
  misses: 'trials' | 'tasks' | 'failing' | 'passing' | 'flaky' | 'race' | 'silent' | 'first call'
  share: number
  /** `harm` turns half of the trials that the change harms into invalid ones. */
  invalid: 'none' | 'random' | 'harm'
  /** Of the first arm's expected score. */
  drop: number
  /** `single` is how shards are judged. `live` is the gate with no recording. */
  looks?: 'single' | 'live'
}

export function seeded(seed: number): () => number {
  let state = seed
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0
    let mixed = Math.imul(state ^ (state >>> 16), 0x7feb352d)
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x846ca68b)
    return (((mixed ^ (mixed >>> 16)) >>> 0) + 0.5) / 2 ** 32
  }
}

/** Totals over `runs` pull requests, each with a suite and a recording of its own. Null if the touched trials cannot lose so much. */
export function simulate(setting: Setting, runs: number, random: () => number) {
  const { tasks, repetitions, arms, looks } = setting
  const names = Array.from({ length: arms }, (_, arm) => `arm${arm}`)
  const made = madeUpSuite(Object.fromEntries(names.map((name) => [name, filled(tasks, repetitions, () => 0)])))
  const trials = inRunOrder(
    made.trials.map((planned) => {
      const cell = {
        task: { id: planned.task },
        agent: { name: 'a' },
        treatment: { name: planned.treatment },
        limits: {},
      }
      return { ...planned, cell, arm: names.indexOf(planned.treatment), index: Number(planned.task.slice(1)) }
    }),
  )
  const totals = { runs, regression: 0, pass: 0, paid: 0 }
  for (let run = 0; run < runs; run++) {
    const agents = names.map((_, arm) => madeUpAgent({ ...setting, drop: arm === 0 ? setting.drop : 0 }, random))
    if (agents.includes(null)) return null
    const gate = gateAgainst(Object.fromEntries(names.map((name, arm) => [name, agents[arm].baseline])), {
      early_stop: looks !== 'single',
    })
    const suite = { ...made.suite, gate, skipped: [] }
    const attempt = (trial, pass) => recordOf(trial, agents[trial.arm].run(trial.index, trial.repetition - 1), pass)
    if (looks !== 'live') {
      const free =
        looks !== 'single' && trials.map((trial) => [trial.id, freeTrialOf(trial.cell, attempt(trial, 'free'))])
      const free_pass = free ? { digest: '', trials: Object.fromEntries(free) } : null
      const replayed = names.map((name) => `a/${name}`)
      gate.replay = {
        arms: replayed,
        recordings: ['none'],
        notices: [],
        missing_key: null,
        waits_for_key: false,
        free_pass,
      }
    }
    const steering = steeringOf(suite, true)
    const judge = new GateJudge(suite, gate, { shard: null, status: 'completed' })
    for (const trial of trials) {
      if (steering.skips(trial)) continue
      const isLive = steering.methodOf(trial) === 'live'
      const record = isLive ? recordOf(trial, agents[trial.arm].live(trial.index), null) : attempt(trial, 'paid')
      if (isLive || record.usage.model_calls > record.replay.baseline_calls) totals.paid++
      steering.note(trial, record)
      judge.add({ ...trial, record })
    }
    const { verdict } = judge.summary()
    if (verdict !== 'inconclusive') totals[verdict]++
  }
  return totals
}

function recordOf({ record }, { missed, calls, reward }, pass) {
  const code = missed && pass === 'free' ? 'needs_live_call' : reward === null ? 'provider_error' : null
  return {
    isolation: record.isolation,
    timing: record.timing,
    evaluation: { valid: !code, reward: code ? null : reward, invalid_reason: code && { code } },
    usage: { model_calls: calls + Number(missed), cost_usd: null, input_tokens: null },
    replay: pass && { pass, baseline_calls: calls, saved_usd: 0 },
  }
}

/**
 * A trial is going well or badly by the time that a change can touch it, and its reward is drawn given that. A replayed
 * trial keeps that state, and keeps its reward too unless it misses. Harm is a chance that a touched trial scores 0.
 */
function madeUpAgent({ tasks, repetitions, rewards, misses, share, invalid, drop }: Setting, random: () => number) {
  const [bad, good] = { binary: [0, 1], graded: [0.2, 0.8], 'nearly perfect': [0.6, 0.99] }[rewards]
  const chanceOf = (state: boolean) =>
    ({ failing: state ? 0 : share, passing: state ? share : 0, 'first call': 1 })[misses] ?? share
  for (let tries = 0; tries < 50; tries++) {
    const rates = Array.from({ length: tasks }, () => (rewards === 'nearly perfect' ? 0.95 : passRate(random)))
    const isTouched = rates.map((_, task) => task < share * tasks)
    for (let task = tasks - 1; task > 0; task--) {
      const other = Math.floor(random() * (task + 1))
      ;[isTouched[task], isTouched[other]] = [isTouched[other], isTouched[task]]
    }
    const touchChance = (task: number, state: boolean) =>
      misses === 'tasks' ? Number(isTouched[task]) : chanceOf(state)
    // With binary rewards, half of a task's luck comes after the place that the change touches.
    const meanOf = (task: number, state: boolean) =>
      rewards === 'binary' ? (rates[task] + Number(state)) / 2 : state ? good : bad
    const atStake = (task: number, state: boolean) =>
      (state ? rates[task] : 1 - rates[task]) * touchChance(task, state) * meanOf(task, state)
    const harm =
      (drop * tasks) / rates.reduce((sum, _, task) => sum + atStake(task, true) + atStake(task, false), 0) || 0
    if (harm > 1) continue
    const draw = (task: number, state: boolean) =>
      rewards === 'graded' ? meanOf(task, state) + (random() - 0.5) * 0.4 : Number(random() < meanOf(task, state))
    const begin = (task: number) => {
      const state = random() < rates[task]
      return { state, touched: random() < touchChance(task, state), reward: draw(task, state) }
    }
    const finish = (reward: number, touched: boolean) => {
      if (invalid === 'random' && random() < 0.03) return null
      if (!touched || random() >= harm) return reward
      return invalid === 'harm' && random() < 0.5 ? null : 0
    }
    const live = (task: number) => {
      const { reward, touched } = begin(task)
      return { missed: true, calls: 0, reward: finish(reward, touched) }
    }
    const recorded = filled(tasks, repetitions, begin as never) as never as ReturnType<typeof begin>[][]
    if (recorded.flat().every(({ reward }) => reward === 0)) continue
    const run = (task: number, repetition: number) => {
      if (misses === 'first call') return live(task)
      const old = recorded[task][repetition]
      const touched = ['flaky', 'race', 'silent'].includes(misses) ? random() < share : old.touched
      // A race is run again in each replay, and another winner is a miss.
      const state = misses === 'race' ? random() < rates[task] : old.state
      const missed = misses !== 'silent' && (touched || state !== old.state)
      return { missed, calls: 1, reward: finish(missed ? draw(task, state) : old.reward, touched) }
    }
    return { baseline: recorded.map((row) => row.map(({ reward }) => reward)), run, live }
  }
  return null
}

/** Beta(0.5, 0.4) by Jöhnk's method: most tasks are nearly always or nearly never solved. */
export function passRate(random: () => number): number {
  for (;;) {
    const [x, y] = [random() ** (1 / 0.5), random() ** (1 / 0.4)]
    if (x + y <= 1) return x / (x + y)
  }
}
