import type { Command } from 'commander'
import { concurrencyOption, withExamples } from './options.ts'

export function addWorker(program: Command): void {
  const command = program
    .command('worker')
    .description("run trials from a queue, with this checkout and this machine's keys")
    .argument('[url]', 'the same as --queue')
    .option('--queue <url>', "a Redis URL; default: AEC_QUEUE, or the config's")
    .addOption(concurrencyOption())
    .action(async (argument: string | undefined, flags: { queue?: string; concurrency?: number }) => {
      const { loadProject } = await import('../config/project.ts')
      const { DEFAULT_CONCURRENCY, runSettings } = await import('../run/settings.ts')
      const { work } = await import('../run/queue/worker.ts')
      const { stopSignal } = await import('./stop-signal.ts')
      const cwd = process.cwd()
      const { queue: url, concurrency = DEFAULT_CONCURRENCY } = runSettings(await loadProject(cwd), {
        queue: argument,
        ...flags,
      })
      if (!url) return command.error('error: give the queue with --queue or AEC_QUEUE')
      await work({ url, cwd, concurrency, signal: stopSignal(), log: console.log })
    })
  withExamples(command, 'aec worker --queue redis://queue.internal:6379 --concurrency 16')
}
