import type { Command } from 'commander'
import type { TrialRecord } from '../contracts/record.ts'
import {
  answerFileOption,
  environmentOption,
  internetOption,
  isolationOption,
  noInternetOption,
  parseCount,
  parseSeed,
  rewardOption,
  withExamples,
} from './options.ts'

interface Flags {
  harness: string
  model?: string
  baseUrl?: string
  profile?: string
  seed?: number
  skill?: string[]
  time?: string
  repetitions?: number
  isolation?: string
  environment?: string
  internet?: boolean
  answerFile?: string
  reward?: string
  out?: string
  json?: boolean
}

export function addRunLocal(program: Command): void {
  const command = program
    .command('run-local')
    .description('run one package or world, with no suite file')
    .argument('<task>', "a package's folder, a world's name, or a world's file")
    .argument('[command...]', "the agent's command, after --")
    .requiredOption('--harness <name>', 'such as prime-agent, rlm, acp, command, oracle or noop')
    .option('--model <provider/id>', "the agent's model")
    .option('--base-url <url>', "the model's server")
    .option('--profile <name or file>', "a world's profile")
    .option('--seed <n>', "a world's generated profile", parseSeed)
    .option('--skill <path>', 'a skill to install; may be repeated', (skill: string, skills: string[] = []) => [
      ...skills,
      skill,
    ])
    .option('--time <duration>', "the time limit, such as 15m; default: the task's")
    .option('--repetitions <n>', 'default: 1', parseCount)
    .addOption(isolationOption())
    .addOption(environmentOption("the config's, or else host"))
    .addOption(internetOption())
    .addOption(noInternetOption())
    .addOption(answerFileOption())
    .addOption(rewardOption())
    .option('--out <dir>', 'where the run goes; default: .aec/runs/<run id>')
    .option('--json', 'print each record as a line of JSON')
    .action(runLocal)
  withExamples(
    command,
    'aec run-local tasks/civil/culvert --harness prime-agent --model anthropic/claude-opus-5',
    'aec run-local dam-seepage --seed 7 --harness command -- node ./agent.mjs',
  )
}

async function runLocal(task: string, command: string[], flags: Flags): Promise<void> {
  const { loadProject } = await import('../config/project.ts')
  const { agentNameFor } = await import('../plan/single-trial.ts')
  const { taskEntryOf } = await import('./task-argument.ts')
  const { printReport } = await import('./print-report.ts')
  const { runInTerminal } = await import('./terminal.ts')
  const { harness, model, baseUrl, profile, seed, skill, time, isolation, repetitions = 1, out, json } = flags
  const suite = {
    tasks: [await taskEntryOf(task, { profile, seeds: seed === undefined ? undefined : [seed] })],
    agents: {
      [agentNameFor(harness)]: { harness, model, base_url: baseUrl, command: command.length > 0 ? command : undefined },
    },
    treatments: skill ? { guided: { skills: skill } } : { open: {} },
    limits: time === undefined ? undefined : { time: Number(time) || time },
    repetitions,
    isolation,
    environment: flags.environment,
    internet: flags.internet,
    answer_file: flags.answerFile,
    reward: flags.reward,
  }
  const records: TrialRecord[] = []
  const request = { value: suite, folder: process.cwd() }
  const project = await loadProject(process.cwd())
  // A gate is for the project's own suites, whose tasks and arms it knows.
  const { gate, ...defaults } = project.config.defaults ?? {}
  const report = await runInTerminal(
    { ...project, config: { ...project.config, defaults: { environment: 'host', ...defaults } } },
    [request],
    { out },
    { onTrial: (_, record) => record && records.push(record) },
  )
  if (!json) return printReport(report)
  for (const record of records) console.log(JSON.stringify(record))
  process.exitCode ??= report.failures.length > 0 ? 1 : 0
}
