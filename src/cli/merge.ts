import type { Command } from 'commander'
import { withExamples } from './options.ts'
import { print } from './output.ts'

export function addMerge(program: Command): void {
  const command = program
    .command('merge')
    .description('join the shards of a run')
    .argument('<runs...>', "the shards' folders, ids or packages")
    .requiredOption('--out <dir>', 'where the merged run goes')
    .option('--json', 'print the summary and the missing trials as JSON')
    .action(async (runs: string[], { out, json }: { out: string; json?: boolean }) => {
      const { loadProject } = await import('../config/project.ts')
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { renderReport, reportData } = await import('../report/console.ts')
      const { listSome, plural } = await import('../text/format.ts')
      const { mergeRuns } = await import('../run/merge.ts')
      const { root } = await loadProject(process.cwd())
      const { report, missing } = mergeRuns(root, await Promise.all(runs.map((run) => chosenRun(run))), out)
      print(json, { ...reportData(report), missing }, renderReport(report))
      if (missing.length === 0) return
      console.error(
        `\nThe merged run is missing ${plural(missing.length, 'trial')}: ${listSome(missing)}. Its junit.xml lists them as not run.`,
      )
      process.exitCode = 1
    })
  withExamples(command, 'aec merge shards/* --out merged')
}
