import { join } from 'node:path'
import type { Command } from 'commander'
import { ConfigError } from '../input/errors.ts'
import {
  answerFileOption,
  concurrencyOption,
  environmentOption,
  internetOption,
  isolationOption,
  noInternetOption,
  parseCount,
  rewardOption,
  withExamples,
} from './options.ts'
import { print } from './output.ts'

interface Flags {
  profile?: string
  seeds?: number
  isolation?: string
  environment?: string
  internet?: boolean
  network?: string[]
  answerFile?: string
  reward?: string
  concurrency?: number
  json?: boolean
}

export function addCheck(program: Command): void {
  const command = program
    .command('check')
    .description('check that tasks are sound (oracle scores 1 and noop 0), and that scorers agree with known answers')
    .argument(
      '[tasks...]',
      "packages, folders of them, globs or worlds; or suites; default: all of the project's suites",
    )
    .option('--profile <name or file>', "a world's profile")
    .option('--seeds <n>', "a world's generated profiles 1 to n", parseCount)
    .addOption(isolationOption())
    .addOption(environmentOption("the config's, or else a package's image if it has one"))
    .addOption(internetOption())
    .addOption(noInternetOption())
    .option(
      '--network <host>',
      'grant a host to solutions and verifiers; may be repeated',
      (host: string, hosts: string[] = []) => [...hosts, host],
    )
    .addOption(answerFileOption())
    .addOption(rewardOption())
    .addOption(concurrencyOption())
    .option('--json', 'print the findings as JSON')
    .action(check)
  withExamples(
    command,
    'aec check tasks/civil',
    'aec check suites/questions.yaml',
    'aec check ./worlds/tank.ts --seeds 50',
  )
}

async function check(tasks: string[], flags: Flags): Promise<void> {
  const { profile, seeds, isolation, concurrency, json } = flags
  const { loadProject } = await import('../config/project.ts')
  const { renderSoundness } = await import('../report/soundness-text.ts')
  const { judgeSoundness } = await import('../results/soundness.ts')
  const { absolute } = await import('../files/absolute.ts')
  const { newRunId } = await import('../run/place.ts')
  const { namesSuites, taskEntryOf } = await import('./task-argument.ts')
  const { runInTerminal } = await import('./terminal.ts')
  const project = await loadProject(process.cwd())
  if (await namesSuites(project, tasks)) {
    const stray = Object.keys(flags).find((flag) => !['concurrency', 'json', 'isolation'].includes(flag))
    if (stray) throw new ConfigError(`a suite has its own settings, so "${stray}" cannot be given for it`)
    return (await import('./check-suites.ts')).checkSuites(project, tasks, flags)
  }
  // Only how tasks are set up, and with what grants, carries over from the project's defaults.
  const {
    verifier: granted,
    isolation: usual,
    environment,
    internet,
    answer_file,
    reward,
  } = project.config.defaults ?? {}
  const verifier = flags.network ? { ...granted, network: [...(granted?.network ?? []), ...flags.network] } : granted
  // The solution has the verifier's grants, as in a run's health check.
  const mounts = verifier?.mounts?.map((mount) => absolute(project.root, mount))
  const suite = {
    name: 'check',
    tasks: await Promise.all(tasks.map((task) => taskEntryOf(task, { profile, seeds }))),
    agents: { oracle: { harness: 'oracle', ...verifier, mounts }, noop: { harness: 'noop' } },
    isolation: isolation ?? usual,
    retries: 0,
    environment: flags.environment ?? environment,
    internet: flags.internet ?? internet,
    answer_file: flags.answerFile ?? answer_file,
    reward: flags.reward ?? reward,
  }
  const { folder, manifest } = await runInTerminal(
    { ...project, config: { ...project.config, defaults: { verifier } } },
    [{ value: suite, folder: process.cwd() }],
    { concurrency, out: join(project.root, '.aec', 'checks', newRunId()), resume: false, latest: false },
  )
  const findings = judgeSoundness(folder, manifest)
  print(json, findings, renderSoundness(findings))
  process.exitCode ??= findings.every(({ sound }) => sound) ? 0 : 1
}
