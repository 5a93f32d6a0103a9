import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Command } from 'commander'
import { ConfigError } from '../input/errors.ts'
import { withExamples } from './options.ts'
import { print } from './output.ts'

const POLL_MS = 100

export function addStop(program: Command): void {
  const command = program
    .command('stop')
    .description('end a run that is going, as Ctrl-C would, and wait for its files')
    .argument('[run]', "a run's folder or id; default: the project's one live run")
    .option('--json', 'print the run and its status as JSON')
    .action(async (run: string | undefined, { json }: { json?: boolean }) => {
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { readManifest } = await import('../evidence/run-folder.ts')
      const { askRun } = await import('../run/control.ts')
      const folder = run ? await chosenRun(run) : await onlyLiveRun()
      if (!(await askRun(folder, { kind: 'stop' })))
        throw new ConfigError({ file: run ?? folder, message: 'is not running, so there is nothing to stop' })
      while (await askRun(folder, { kind: 'status' })) await sleep(POLL_MS)
      const { run_id, status } = readManifest(folder)
      if (status === 'running') throw new Error(`the run in ${folder} ended without writing its files`)
      const advice = `Finished trials are kept; continue with "aec run --resume --out ${folder}".`
      print(json, { run_id, folder, status }, `Stopped ${run_id}. ${advice}`)
    })
  withExamples(command, 'aec stop')
}

async function onlyLiveRun(): Promise<string> {
  const { loadProject } = await import('../config/project.ts')
  const { runsFolder } = await import('../evidence/run-folder.ts')
  const { list, trace } = await import('../files/paths.ts')
  const { askRun } = await import('../run/control.ts')
  const runs = runsFolder((await loadProject(process.cwd())).root)
  const live: string[] = []
  for (const folder of new Set(list(runs).map(({ name }) => trace(join(runs, name)).real)))
    if (await askRun(folder, { kind: 'status' })) live.push(folder)
  if (live.length > 1) throw new ConfigError(`${live.length} runs are going. Name one:\n${live.join('\n')}`)
  if (!live[0]) throw new ConfigError(`no run in ${runs} is going. For one that --out put elsewhere, give its folder.`)
  return live[0]
}
