// Start-up, very many trials, and very many at once. Run: npx jiti bench/scale.ts [--huge]
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { AEC, AGENT, ONE_LINE_TASK, oneLineSuite, printRace, race, scratchProject } from './support.ts'

const SAME_USER = { isolation: 'development_same_user' }
const counts = process.argv.includes('--huge') ? [1000, 10_000, 100_000] : [1000, 10_000]
const waiting = `sleep 10; ${AGENT}`
const root = scratchProject({
  ...ONE_LINE_TASK,
  ...Object.fromEntries(
    [...counts, 100_000].map((count) => [`suites/n${count}.yaml`, { ...oneLineSuite(count), ...SAME_USER }]),
  ),
  'suites/seeds.yaml': { ...oneLineSuite(1), ...SAME_USER, tasks: [{ world: 'dam-seepage', seeds: 100_000 }] },
  'suites/waiting.yaml': oneLineSuite(256, {}, waiting),
  'suites/network.yaml': oneLineSuite(256, { network: ['127.0.0.1:18080'] }, waiting),
  // The runner's peak, and those of its launchers, which are its only children by then.
  'peak.cjs': `const fs = require('fs')
    const peak = (pid) => Number(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/' + pid + '/status', 'utf8'))?.[1] ?? 0)
    const children = () => fs.readFileSync('/proc/self/task/' + process.pid + '/children', 'utf8').split(' ').filter(Boolean)
    if (require('worker_threads').isMainThread) process.on('exit', () => fs.writeFileSync('peak', String(['self', ...children()].reduce((sum, pid) => sum + peak(pid), 0))))`,
})

const starts = {
  'node -e 0': [process.execPath, '-e', '0'],
  'aec --help': [...AEC, '--help'],
  'aec plan, 100,000 repetitions': [...AEC, 'plan', 'n100000'],
  'aec plan, 100,000 tasks': [...AEC, 'plan', 'seeds'],
}
printRace('Start-up and planning', await race(starts, root, 5), 'node -e 0')

const atOnce = (suite: string) => [...AEC, 'run', suite, '--concurrency', '256']
const crowds = { 'sleep 10': ['sleep', '10'], sandbox: atOnce('waiting'), 'sandbox with a network': atOnce('network') }
printRace('256 trials that each wait 10 s, all at once', await race(crowds, root, 1), 'sleep 10')

console.log('One-line trials, same-user')
let first: number | undefined
for (const count of counts) {
  const { run } = await race(
    { run: [process.execPath, '--require', './peak.cjs', ...AEC.slice(1), 'run', `n${count}`] },
    root,
    1,
  )
  const each = (run * 1000) / count
  first ??= each
  const megabytes = Number(readFileSync(join(root, 'peak'), 'utf8')) / 1024
  console.log(
    `  ${count}: ${each.toFixed(2)} ms a trial, ${(each / first).toFixed(2)}x; ${megabytes.toFixed(0)} MB in all`,
  )
}
