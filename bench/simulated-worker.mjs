// A worker for bench/workers.ts. Its leases, budget and parcels are real. In place of an agent it waits, asks for one
// paid call and writes a trajectory. Arguments: its slots, and the seconds that a trial takes.
import { mkdirSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Checkout } from '../dist/src/run/queue/checkout.js'
import { work } from '../dist/src/run/queue/worker.js'
import { blankRecord } from '../dist/src/trial/record.js'

const [concurrency, seconds] = process.argv.slice(2).map(Number)
const { signal } = new AbortController()
const root = process.cwd()
const real = new Checkout(root, signal)
const LINE = `${JSON.stringify({ role: 'assistant', session_id: 's', content: 'word '.repeat(200) })}\n`
let started = 0

const executor = {
  async run(job, { budget }) {
    // The first trials end evenly over one trial's time, as those of a long run do.
    await sleep(1000 * (started < concurrency ? 10 + (seconds * started++) / concurrency : seconds))
    await budget.grant(signal)
    budget.spend(0.5)
    mkdirSync(job.folder)
    writeFileSync(`${job.folder}/trajectory.jsonl`, LINE.repeat(20))
    const blank = blankRecord(job, { valid: true, reward: 1, metrics: { reward: 1 } })
    return { ...blank, evaluation: { invalid_reason: null, output_fault: null, details: null, ...blank.evaluation } }
  },
}

const checkout = { find: async (ticket) => ({ ...(await real.find(ticket)), executor }) }
const log = (line) =>
  line.endsWith(': 1') ? null : line.includes('is ready') ? console.log(line) : console.error(line)
await work({ url: process.env.AEC_QUEUE, store: process.env.AEC_STORE, root, checkout, concurrency, signal, log })
