// How fast Prime's saved sessions become a redacted trajectory, and in how much memory, at two sizes.
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { Redactor } from '../dist/src/evidence/redactor.js'
import { TrialEvidence } from '../dist/src/evidence/trial-evidence.js'
import { SessionTree } from '../dist/src/harnesses/prime-agent/session-tree.js'

const CHILDREN = 9
const OUTPUT = 'chainage 120.5 m: "level" 3.20, flow 0.85 m³/s\n'.repeat(40)

for (const megabytes of [20, 200]) {
  const folder = mkdtempSync(join(tmpdir(), 'aec-bench-'))
  const files = Array.from({ length: CHILDREN + 1 }, (_, index) =>
    writeSession(folder, index, (megabytes * 1e6) / (CHILDREN + 1)),
  )
  const size = files.reduce((sum, file) => sum + statSync(file).size, 0) / 1e6

  let peak = 0
  let lines = 0
  const evidence = new TrialEvidence(join(folder, 'trial'), new Redactor(['made-up-key-0123456789']), () => {
    if (lines++ % 1000 === 0) peak = Math.max(peak, process.memoryUsage.rss())
  })
  const tree = new SessionTree(folder, { trace: (entry) => evidence.trace(entry), call: () => {} })
  const before = liveHeap()
  const seconds = await timed(async () => {
    await tree.read(true)
    await evidence.close()
  })
  const held = `${((liveHeap() - before) / 1e6).toFixed(1)} MB held for ${tree.sessions.length} sessions`
  const parsing = await timed(async () => {
    for (const file of files) for (const line of readFileSync(file, 'utf8').trim().split('\n')) JSON.parse(line)
  })
  const rate = `${(size / seconds).toFixed(0)} MB/s, ${(seconds / parsing).toFixed(1)} times a bare JSON.parse`
  console.log(`${size.toFixed(0)} MB, ${lines} lines: ${rate}, peak RSS ${(peak / 1e6).toFixed(0)} MB, ${held}`)
  rmSync(folder, { recursive: true })
}

function liveHeap(): number {
  setFlagsFromString('--expose-gc')
  runInNewContext('gc')()
  return process.memoryUsage().heapUsed
}

async function timed(work: () => Promise<void>): Promise<number> {
  const start = performance.now()
  await work()
  return (performance.now() - start) / 1000
}

function writeSession(folder: string, index: number, bytes: number): string {
  const file = join(folder, index === 0 ? 'sessions/s0.jsonl' : `session-artifacts/s0/sub-${index}/s${index}.jsonl`)
  mkdirSync(dirname(file), { recursive: true })
  let written = 0
  const save = (entry: object): void => {
    const line = `${JSON.stringify({ ...entry, timestamp: new Date(written).toISOString() })}\n`
    appendFileSync(file, line)
    written += line.length
  }
  save({
    type: 'session',
    version: 3,
    id: `s${index}`,
    parentSession: index === 0 ? undefined : '/state/sessions/s0.jsonl',
  })
  const usage = { input: 1000, output: 50, cacheRead: 200, cacheWrite: 0, cost: { total: 0.004 } }
  for (let turn = 0; written < bytes; turn++) {
    const call = {
      type: 'toolCall',
      id: `call-${turn}`,
      name: 'ipython',
      arguments: { code: `print(survey(${turn}))` },
    }
    const content = [{ type: 'text', text: 'Reading the next reach.' }, call]
    save({ type: 'message', message: { role: 'assistant', content, model: 'm', usage, stopReason: 'toolUse' } })
    const result = { content: [{ type: 'text', text: OUTPUT }], details: { status: 'ok', stdout: OUTPUT } }
    save({ type: 'message', message: { role: 'toolResult', toolCallId: call.id, ...result } })
  }
  return file
}
