import type { Command } from 'commander'
import { withExamples } from './options.ts'
import { print } from './output.ts'

export function addPlan(program: Command): void {
  const command = program
    .command('plan')
    .description('show the trials, their likely cost and what they can detect; spends nothing')
    .argument('[suites...]', "files, folders, globs or names; default: all of the project's")
    .option('--free-pass', "run each gate's trials against its recording, to give the bill for this change")
    .option('--json', 'print the plan as JSON')
    .action(async (wanted: string[], { json, freePass }: { json?: boolean; freePass?: boolean }) => {
      const { loadProject } = await import('../config/project.ts')
      const { chooseSuiteFiles } = await import('../config/choose-suites.ts')
      const { planSuites } = await import('../plan/index.ts')
      const { forecast, forecastReplay } = await import('../results/forecast.ts')
      const { renderForecasts } = await import('../report/forecast-text.ts')
      const { earlierArms } = await import('../results/history.ts')
      const { describeSuite } = await import('../run/manifest.ts')
      const { DEFAULT_CONCURRENCY, runSettings } = await import('../run/settings.ts')
      const { stopSignal } = await import('./stop-signal.ts')
      const { printable } = await import('../text/format.ts')
      const project = await loadProject(process.cwd())
      const settings = runSettings(project, {})
      const { concurrency = DEFAULT_CONCURRENCY, providers, queue, live } = settings
      const planned = await planSuites(project, chooseSuiteFiles(project, wanted, process.cwd()), { queue, live })
      const history = earlierArms(project.root)
      const tried = freePass
        ? await (await import('../run/try-free-pass.ts')).tryFreePasses(planned, settings, stopSignal())
        : []
      const suites = planned.map((suite, index) => {
        const entry = describeSuite(suite, project.root)
        return {
          ...forecast(entry, history, concurrency, providers),
          replay: forecastReplay(suite, entry, tried[index]),
        }
      })
      for (const notice of new Set(planned.flatMap(({ notices }) => notices)))
        console.error(`aec: ${printable(notice)}`)
      print(json, { suites }, renderForecasts(suites))
    })
  withExamples(command, 'aec plan suites/drainage.yaml', 'aec plan --free-pass')
}
