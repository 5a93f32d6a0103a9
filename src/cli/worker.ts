import type { Command } from 'commander'
import { concurrencyOption, parseCount, storeOption, withExamples } from './options.ts'

interface Flags {
  queue?: string
  store?: string
  concurrency?: number
  idle?: number
}

export function addWorker(program: Command): void {
  const command = program
    .command('worker')
    .description("run trials from a queue, with this checkout and this machine's keys")
    .argument('[url]', 'the same as --queue')
    .option('--queue <url>', "a Redis URL; default: AEC_QUEUE, or the config's")
    .addOption(storeOption())
    .addOption(concurrencyOption())
    .option('--idle <seconds>', 'end after this long with no trial; default: never', parseCount)
    .action(async (argument: string | undefined, { idle: idleSeconds, ...flags }: Flags) => {
      const { loadProject } = await import('../config/project.ts')
      const { requireOpenFiles } = await import('../run/open-files.ts')
      const { DEFAULT_CONCURRENCY, runSettings } = await import('../run/settings.ts')
      const { Checkout } = await import('../run/queue/checkout.ts')
      const { work } = await import('../run/queue/worker.ts')
      const { warmUp } = await import('../run/warm-up.ts')
      const { stopSignal } = await import('./stop-signal.ts')
      const cwd = process.cwd()
      const settings = runSettings(await loadProject(cwd), { queue: argument, ...flags })
      const { queue: url, store, root, concurrency = DEFAULT_CONCURRENCY } = settings
      if (!url) return command.error('error: give the queue with --queue or AEC_QUEUE')
      requireOpenFiles(concurrency)
      warmUp()
      const signal = stopSignal()
      const checkout = new Checkout(cwd, signal)
      await work({ url, store, root, checkout, concurrency, idleSeconds, signal, log: console.log })
    })
  withExamples(
    command,
    'aec worker --queue redis://queue.internal:6379 --store https://s3.internal/aec --concurrency 16',
  )
}
