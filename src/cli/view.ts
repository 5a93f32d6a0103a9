import { type Command, InvalidArgumentError } from 'commander'
import { withExamples } from './options.ts'

export function addView(program: Command): void {
  const command = program
    .command('view')
    .description('serve the report of a past or live run, on loopback and behind a token')
    .argument('[run]', "a run's folder, id or package; default: the latest")
    .option('--port <n>', 'default: any free one', parsePort)
    .action(async (run: string | undefined, { port = 0 }: { port?: number }) => {
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { serveRun } = await import('../viewer/server.ts')
      const { url, server } = await serveRun(await chosenRun(run), port)
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
        process.once(signal, () => server.close().closeAllConnections())
      console.log(url)
      console.error('Open that address. Ctrl-C ends the viewer, and leaves a live run going.')
    })
  withExamples(command, 'aec view', 'aec view run.tgz --port 8080')
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Expected a port from 0 to 65535.')
  return Number(text)
}
