import type { Command } from 'commander'
import type { RunChoices } from '../library/types.ts'
import { concurrencyOption, parseShard, storeOption, updateBaselineOption, withExamples } from './options.ts'

interface Flags extends RunChoices {
  json?: boolean
  detach?: boolean
}

export function addRun(program: Command): void {
  const command = program
    .command('run')
    .description('run suites, with no Vitest config')
    .argument('[suites...]', "files, folders, globs or names; default: all of the project's")
    .option('--out <dir>', 'where the run goes; default: .aec/runs/<run id>')
    .option('--resume', 'continue the run in --out, or else the latest: only what is missing, invalid or changed')
    .addOption(concurrencyOption())
    .option('--queue <url>', 'send trials to the workers of this Redis queue')
    .addOption(storeOption())
    .option('--shard <i/n>', 'run only this share of the trials', parseShard)
    .addOption(updateBaselineOption().conflicts('shard'))
    .option('--live', "replay nothing of a baseline's recording, so that a provider's drift shows")
    .option('--detach', 'keep running after this terminal closes; see "aec view" and "aec stop"')
    .option('--json', 'print the summary as JSON')
    .action(async (suites: string[], { json, detach, ...flags }: Flags) => {
      const { loadProject } = await import('../config/project.ts')
      const project = await loadProject(process.cwd())
      if (detach) return (await import('./detach.ts')).detach(project.root, json)
      const { warmUp } = await import('../run/warm-up.ts')
      warmUp()
      const { chooseWork } = await import('../run/resumed.ts')
      const { runSettings } = await import('../run/settings.ts')
      const { printReport } = await import('./print-report.ts')
      const { runInTerminal } = await import('./terminal.ts')
      const { files, shard } = chooseWork(project, suites, process.cwd(), runSettings(project, flags))
      printReport(await runInTerminal(project, files, { ...flags, shard }), json)
    })
  withExamples(command, 'aec run suites/drainage.yaml --concurrency 16', 'aec run --resume')
}
