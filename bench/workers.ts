// Workers on a real Redis and a real S3-compatible store. Needs redis-server and minio, and Linux for the second part.
// Run: npx jiti bench/workers.ts [scaling | flight]. TRIALS and WAIT size the first part, and TRIAL_SECONDS the second.
import { readFileSync } from 'node:fs'
import { loadavg } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { execa } from 'execa'
import { STORE_KEY, startRedis, startStore } from '../test/support/servers.ts'
import { AEC, AGENT, ONE_LINE_TASK, oneLineSuite, printRace, race, repository, scratchProject } from './support.ts'

const IN_FLIGHT = 4000
const TRIAL_SECONDS = Number(process.env.TRIAL_SECONDS ?? 60)
const WINDOW_SECONDS = 60
const TICKS_PER_SECOND = 100

const endings: (() => unknown)[] = []
const whenDone = (end: () => unknown): number => endings.unshift(end)
const [redis, store] = await Promise.all([startRedis(whenDone), startStore(whenDone)])
const env = { ...STORE_KEY, PATH: process.env.PATH ?? '', AEC_STORE: store.url }

async function startWorker([file = '', ...args]: string[], cwd: string, queue: string): Promise<void> {
  const worker = execa(file, args, {
    cwd,
    env: { ...env, AEC_QUEUE: queue },
    extendEnv: false,
    reject: false,
    stderr: 'inherit',
  })
  whenDone(() => worker.kill('SIGKILL'))
  await new Promise((resolve) =>
    worker.stdout.on('data', (chunk) => String(chunk).includes('is ready') && resolve(null)),
  )
}

async function scaling(): Promise<void> {
  const [trials, wait] = [Number(process.env.TRIALS ?? 128), Number(process.env.WAIT ?? 2)]
  const root = scratchProject({
    ...ONE_LINE_TASK,
    'suites/s.yaml': oneLineSuite(trials, {}, `sleep ${wait}; ${AGENT}`),
  })
  const [whole, working]: Record<string, number>[] = [{}, {}]
  for (const workers of [1, 4]) {
    const queue = `${redis.url}#of${workers}`
    await Promise.all(Array.from({ length: workers }, () => startWorker([...AEC, 'worker'], root, queue)))
    const name = `${workers} x 4 slots`
    Object.assign(whole, await race({ [name]: [...AEC, 'run', '--queue', queue] }, root, 1, env))
    const records = readFileSync(`${root}/.aec/runs/latest/records.jsonl`, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    if (!records.every(({ evaluation }) => evaluation.reward === 1)) throw new Error('a trial failed')
    const times = records.flatMap(({ timing }) => [timing.started_at, timing.ended_at].map(Date.parse))
    working[name] = (Math.max(...times) - Math.min(...times)) / 1000
  }
  printRace(`${trials} sandboxed trials that each wait ${wait} s: the whole command`, whole, '4 x 4 slots')
  printRace("From the first trial's start to the last one's end", working, '4 x 4 slots')
}

/** The scheduler is the real command. Its processor time is taken over all its threads, while every slot is in use. */
async function flight(): Promise<void> {
  const root = scratchProject({
    ...ONE_LINE_TASK,
    'suites/s.yaml': { ...oneLineSuite(3 * IN_FLIGHT), budget: { cost_usd: 1e6 } },
  })
  const simulated = [
    process.execPath,
    `${repository}/bench/simulated-worker.mjs`,
    `${IN_FLIGHT / 2}`,
    `${TRIAL_SECONDS}`,
  ]
  await Promise.all([1, 2].map(() => startWorker(simulated, root, redis.url)))
  const [file = '', ...args] = [...AEC, 'run', '--queue', redis.url, '--out', 'run']
  const run = execa(file, args, { cwd: root, env, extendEnv: false, reject: false, stderr: 'inherit' })
  whenDone(() => run.kill('SIGKILL'))
  const active = async (): Promise<number> => Number((await redis.cli('llen', 'bull:aec:active')).stdout)
  const sample = async () => {
    const stat = readFileSync(`/proc/${run.pid}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? []
    const done = (await execa('find', ['run/trials', '-name', 'record.json'], { cwd: root })).stdout.split('\n').length
    return { at: performance.now() / 1000, cpu: (Number(stat[11]) + Number(stat[12])) / TICKS_PER_SECOND, done }
  }
  while ((await active()) < 0.99 * IN_FLIGHT) await sleep(1000)
  // Simulated trials begin to end after 10 s.
  await sleep(10_000)
  const [first, counts] = [await sample(), [] as number[]]
  while (counts.length < WINDOW_SECONDS) counts.push(await sleep(1000).then(active))
  const last = await sample()
  const [seconds, cpu, done] = [last.at - first.at, last.cpu - first.cpu, last.done - first.done]
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${run.pid}/status`, 'utf8'))?.[1]) / 1024
  const mean = counts.reduce((sum, count) => sum + count) / counts.length
  console.log(`Simulated trials of ${TRIAL_SECONDS} s, over ${seconds.toFixed(0)} s`)
  console.log(`  in flight: ${mean.toFixed(0)} on average, from ${Math.min(...counts)} to ${Math.max(...counts)}`)
  console.log(`  scheduler: ${(cpu / seconds).toFixed(2)} cores, ${peak.toFixed(0)} MB at most`)
  console.log(
    `  recorded: ${(done / seconds).toFixed(1)} trials a second, at ${((cpu / done) * 1000).toFixed(1)} ms each`,
  )
  console.log(
    `  Redis: ${/used_memory_peak_human:(\S+)/.exec((await redis.cli('info', 'memory')).stdout)?.[1]} at most`,
  )
}

try {
  for (const part of [scaling, flight]) {
    if ((process.argv[2] ?? part.name) !== part.name) continue
    await part()
    console.log(`  load: ${loadavg()[0]?.toFixed(1)}`)
  }
} finally {
  for (const end of endings) await end()
}
