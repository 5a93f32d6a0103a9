// What isolation costs, with the default limits and programs that end at once. Run: npx jiti bench/isolation.ts
import { mkdirSync, mkdtempSync, readFileSync } from 'node:fs'
import type { Isolation } from '../dist/src/contracts/isolation.js'
import { readStat } from '../dist/src/environments/clock/proc.js'
import { chooseIsolation, scratchRoot } from '../dist/src/environments/index.js'
import { Quota } from '../dist/src/environments/limits/quota.js'
import { removeTree } from '../dist/src/files/remove-tree.js'

const GATEWAY = ['127.0.0.1:18080']
const hidden: string[] = []
const sameUser = await chooseIsolation(['development_same_user'])
const sandbox = await chooseIsolation(['sandbox'])
const cases: [string, Isolation, string[]][] = [
  ['same-user', sameUser, []],
  ['sandbox', sandbox, []],
  ['sandbox with a network', sandbox, GATEWAY],
]

console.log(
  'One trial at a time, an agent and a verifier in a box each (median of 101, and the mean of processor time):',
)
const times = cases.map((): number[] => [])
const used = cases.map(() => 0)
for (let round = 0; round < 101; round++) {
  for (const [index, [, isolation, network]] of cases.entries()) {
    const before = processorMs()
    times[index]?.push(await time(() => trial(isolation, network, 'true')))
    used[index] = (used[index] ?? 0) + (processorMs() - before) / 101
  }
}
const medians = times.map((list) => list.sort((a, b) => a - b)[50] ?? 0)
for (const [index, median] of medians.entries()) {
  const added = `${(median - (medians[0] ?? 0)).toFixed(1)} ms added`
  console.log(`  ${cases[index]?.[0]}: ${median.toFixed(1)} ms, ${added}; ${used[index]?.toFixed(1)} ms of processor`)
}

console.log('1,000 trials, 4 at a time:')
await compare(cases.slice(0, 2), (isolation, network) =>
  together(4, async () => {
    for (let count = 0; count < 250; count++) await trial(isolation, network, 'true')
  }),
)
console.log('256 trials that each wait 10 s, all at once:')
await compare(cases, (isolation, network) => together(256, () => trial(isolation, network, 'sleep 10')))

async function compare(list: typeof cases, work: (isolation: Isolation, network: string[]) => Promise<unknown>) {
  let first = 0
  for (const [name, isolation, network] of list) {
    const taken = await time(() => work(isolation, network))
    first ||= taken
    console.log(`  ${name}: ${(taken / 1000).toFixed(1)} s, ${(taken / first).toFixed(2)} times same-user`)
  }
}

async function trial(isolation: Isolation, network: string[], agent: string): Promise<void> {
  const scratch = mkdtempSync(`${scratchRoot()}/`)
  const cwd = `${scratch}/w`
  mkdirSync(cwd)
  const policy = { scratch, cwd, binds: [{ host: cwd, at: '/workspace', writable: true }], hidden, env: {}, path: [] }
  const limited = new Quota({}, { folders: () => [scratch], staged: () => [], stopAgent() {} }).confine(isolation)
  for (const [script, hosts] of [
    [agent, network],
    ['true', []],
  ] as [string, string[]][]) {
    const box = await limited.open({ ...policy, programs: ['/bin/sh'], mounts: [], network: hosts })
    const program = box.spawn(['/bin/sh', '-c', script], { input: '' })
    for (const output of [program.stdout, program.stderr]) output.resume()
    const { code } = await program.exited
    await box.close()
    if (code !== 0) throw new Error(`"${script}" exited with ${code}`)
  }
  removeTree(scratch)
}

/** Of this process, its launchers, and the programs that they have waited for. */
function processorMs(): number {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').filter(Boolean)
  return [process.pid, ...children].reduce<number>((sum, pid) => sum + (readStat(pid)?.processorMs ?? 0), 0)
}

function together(count: number, work: () => Promise<void>): Promise<unknown> {
  return Promise.all(Array.from({ length: count }, work))
}

async function time(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}
