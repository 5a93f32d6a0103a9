import type { Command } from 'commander'
import { ConfigError } from '../input/errors.ts'
import { parseCount, withExamples } from './options.ts'
import { print } from './output.ts'

interface Flags {
  from?: string
  last?: number
  json?: boolean
}

export function addHistory(program: Command): void {
  const command = program
    .command('history')
    .description('show reward and cost by arm over the stored runs, and the tasks that are flaky')
    .argument('[suite]', "a suite's name or file; default: all")
    .option('--from <folder>', "a folder of runs; default: the project's .aec/runs")
    .option('--last <n>', 'read only the newest runs; default: 500', parseCount)
    .option('--json', 'print every run and task as JSON')
    .action(showHistory)
  withExamples(command, 'aec history', 'aec history drainage --last 30')
}

async function showHistory(wanted: string | undefined, { from, last, json }: Flags): Promise<void> {
  const { resolve } = await import('node:path')
  const { readHistory, runsIn } = await import('../results/run-history.ts')
  const { renderHistory } = await import('../report/history-text.ts')
  const { listSome } = await import('../text/format.ts')
  const { projectRoot } = await import('../config/root.ts')
  const { runsFolder } = await import('../evidence/run-folder.ts')
  const root = projectRoot(process.cwd())
  const parent = from ? resolve(from) : runsFolder(root)
  const history = readHistory(runsIn(parent, last))
  const names = history.suites.map(({ name }) => name)
  if (names.length === 0 && history.left_out.length === 0)
    throw new ConfigError({ file: parent, message: 'holds no run with a valid trial. Make one with "aec run".' })
  const suites = history.suites.filter(
    ({ name, file }) => !wanted || name === wanted || (file && resolve(root, file) === resolve(wanted)),
  )
  if (wanted && suites.length === 0)
    throw new ConfigError(`no stored run has the suite "${wanted}". They have ${listSome(names) || 'none'}.`)
  print(json, { ...history, suites }, renderHistory({ ...history, suites }))
}
