// The built-in agent beside the real Prime Agent, on one scripted task over ACP. Linux only, as it reads /proc.
// Run: AEC_TEST_PRIME=/path/to/prime-agent npx jiti bench/agent.ts [ROUNDS]
import { readdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { LLMock } from '@copilotkit/aimock'
import { execa } from 'execa'
import { AEC, scratchProject } from './support.ts'

const primes = process.env.AEC_TEST_PRIME?.split(delimiter)
if (!primes) throw new Error('Set AEC_TEST_PRIME to Prime Agent executables, joined by ":".')
const rounds = Number(process.argv[2] ?? 5)
const MARK = `bench-${process.pid}`
const CELLS: Record<string, string> = {
  repl: "fs.writeFileSync('output.md', String(6 * 7))",
  ipython: "open('output.md', 'w').write(str(6 * 7))",
}

interface Sample {
  seconds: number
  rss: number
  pss: number
}

// One cell, then an answer. Time is taken at the first call, and memory at the second, when the REPL is up.
let sample: Partial<Sample> = {}
const server = new LLMock({ port: 0 }).on({ predicate: () => true }, ({ messages, tools }) => {
  const name = tools?.map((tool) => tool.function.name).find((tool) => tool in CELLS)
  if (name && !messages.some(({ role }) => role === 'tool')) {
    sample.seconds = secondsSinceStart()
    return { toolCalls: [{ name, arguments: JSON.stringify({ code: CELLS[name] }) }] }
  }
  if (name) Object.assign(sample, { rss: mebibytes('Rss'), pss: mebibytes('Pss') })
  return { content: 'Done.' }
})
const shared = { model: 'openai-compatible/scripted', base_url: `${await server.start()}/v1`, env: { MARK } }
const agents = [{ harness: 'rlm' }, ...primes.map((prime) => ({ harness: 'prime-agent', command: [prime] }))]
const root = scratchProject({
  'tasks/t/task.toml': '',
  'tasks/t/instruction.md': 'Write 6 × 7 to output.md.',
  'tasks/t/tests/test.sh': '[ "$(cat /workspace/output.md)" = 42 ]; echo $((1 - $?)) > /logs/verifier/reward.txt',
  ...Object.fromEntries(
    agents.map((agent, index) => [
      `suites/a${index}.yaml`,
      { tasks: ['../tasks'], agents: { a: { ...shared, ...agent } } },
    ]),
  ),
})

const results = agents.map(() => ({ name: '', samples: [] as Sample[] }))
for (let round = 0; round < rounds; round++) {
  for (const [index, result] of results.entries()) {
    sample = {}
    await execa(AEC[0] as string, [...AEC.slice(1), 'run', `a${index}`], { cwd: root, stdin: 'ignore' })
    const { agent, evaluation } = JSON.parse(readFileSync(join(root, '.aec/runs/latest/records.jsonl'), 'utf8'))
    if (evaluation.reward !== 1) throw new Error(`${agent.harness} did not solve the task`)
    result.name = `${agent.harness} ${agent.version}`
    result.samples.push(sample as Sample)
  }
}
await server.stop()

const median = (samples: Sample[], key: keyof Sample): number =>
  samples.map((one) => one[key]).sort((a, b) => a - b)[samples.length >> 1] as number
console.log(`Medians of ${rounds} sandboxed trials, with a scripted model. In brackets: the built-in agent's share.`)
for (const { name, samples } of results) {
  const show = (key: keyof Sample, digits: number): string => {
    const share = median(results[0]?.samples ?? [], key) / median(samples, key)
    return `${median(samples, key).toFixed(digits)} (${share.toFixed(2)})`.padEnd(12)
  }
  console.log(
    `  ${name.padEnd(20)}first call, s: ${show('seconds', 2)} RSS, MiB: ${show('rss', 0)} PSS, MiB: ${show('pss', 0)}`,
  )
}

/** The agent's processes and its sandbox's, by the variable that they inherit. */
function processes(): string[] {
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && read(`${pid}/environ`).includes(`MARK=${MARK}`))
}

function secondsSinceStart(): number {
  const ticks = processes().map((pid) => Number(read(`${pid}/stat`).split(') ')[1]?.split(' ')[19] ?? Infinity))
  return Number.parseFloat(read('uptime')) - Math.min(...ticks) / 100
}

function mebibytes(field: 'Rss' | 'Pss'): number {
  const pattern = new RegExp(`^${field}: +(\\d+)`, 'm')
  return processes().reduce((sum, pid) => sum + Number(pattern.exec(read(`${pid}/smaps_rollup`))?.[1] ?? 0), 0) / 1024
}

/** Empty for a process that has gone. */
function read(file: string): string {
  try {
    return readFileSync(`/proc/${file}`, 'utf8')
  } catch {
    return ''
  }
}
