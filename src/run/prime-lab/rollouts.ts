import { setMaxListeners } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable, Writable } from 'node:stream'
import type { Cell, Suite } from '../../contracts/plan.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import { removeSoon, scratchRoot } from '../../environments/index.ts'
import { trialId } from '../../evidence/trial-id.ts'
import { messageOf } from '../../input/errors.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { attemptUntilSettled } from '../attempts.ts'
import { localExecutor } from '../local-executor.ts'
import { takesModel } from './plan.ts'

const NO_BUDGET = { exhausted: false, spend: () => {} }

/** One line of the input. */
interface Rollout {
  id: string
  cancel?: boolean
  task: string
  agent?: string | null
  treatment?: string | null
  /** The trainer's model, at a server that ends in `/v1`. */
  model: string
  base_url: string
  key: string
}

/** Runs a trial for each line of JSON, and answers with a line that has its `id`, and its `record` or an `error`. */
export async function serveRollouts(suite: Suite, input: Readable, output: Writable): Promise<void> {
  const cells = new Map<string, Cell[]>()
  for (const cell of suite.cells)
    if (takesModel(cell)) cells.set(cell.task.id, [...(cells.get(cell.task.id) ?? []), cell])
  const closing = new AbortController()
  setMaxListeners(0, closing.signal)
  const executor = localExecutor(closing.signal)
  const running = new Map<string, AbortController>()
  let serial = 0

  const run = async (rollout: Rollout, signal: AbortSignal): Promise<TrialRecord> => {
    const cell = withModel(cellFor(rollout, cells), rollout)
    const id = trialId(suite.name, cell.task.id, cell.agent.name, cell.treatment.name, 1)
    const folder = join(scratchRoot(), `rollout${serial++}`)
    let attempts = 0
    // The trainer sees every call, so only scoring is tried again.
    const refusal = (): InvalidTrial | null =>
      attempts++ > 0 ? new InvalidTrial('cancelled', 'one attempt only') : null
    const link = { signal, budget: NO_BUDGET }
    const context = { run: folder, runId: rollout.id, executor, link, refusal, requireFolder() {} }
    return attemptUntilSettled({ id, suite, cell, repetition: 1 }, null, context).finally(() => removeSoon(folder))
  }
  for await (const line of createInterface({ input })) {
    const rollout: Rollout = JSON.parse(line)
    const { id, cancel } = rollout
    if (cancel) running.get(id)?.abort()
    if (cancel) continue
    const stopper = new AbortController()
    running.set(id, stopper)
    void run(rollout, stopper.signal)
      .then(
        (record) => ({ id, record }),
        (error) => ({ id, error: messageOf(error) }),
      )
      .then((reply) => running.delete(id) && output.write(`${JSON.stringify(reply)}\n`))
  }
  for (const stopper of [closing, ...running.values()]) stopper.abort()
}

function cellFor({ task, agent, treatment }: Rollout, cells: Map<string, Cell[]>): Cell {
  const cell = cells
    .get(task)
    ?.find(
      (one) => (agent ?? one.agent.name) === one.agent.name && (treatment ?? one.treatment.name) === one.treatment.name,
    )
  if (cell) return cell
  throw new Error(`the suite has no trial of "${task}" by the agent "${agent ?? 'any'}" under "${treatment ?? 'any'}"`)
}

/** The agent keeps its provider, and so the form of its calls. */
function withModel(cell: Cell, { model, base_url, key }: Rollout): Cell {
  const [provider] = String(cell.agent.model).split('/')
  const address = provider === 'anthropic' ? base_url.replace(/\/v1\/?$/, '') : base_url
  return { ...cell, agent: { ...cell.agent, model: `${provider}/${model}`, base_url: address, key } }
}
