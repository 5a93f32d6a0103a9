import { type Command, InvalidArgumentError, Option } from 'commander'
import { ISOLATION_MODES } from '../contracts/isolation.ts'
import type { Shard } from '../contracts/manifest.ts'

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText(
    'after',
    `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((line) => `  ${line}`).join('\n')}`,
  )
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number, 1 or more.')
  return Number(text)
}

export function parseSeed(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Expected a whole number, 0 or more.')
  return Number(text)
}

export function parseShard(text: string): Shard {
  const [, index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.map(Number) ?? []
  if (index < 1 || index > count) throw new InvalidArgumentError('Expected i/n with i from 1 to n, such as 2/4.')
  return { index, count }
}

export function concurrencyOption(): Option {
  return new Option('--concurrency <n>', "trials at once; default: the config's, or else 4").argParser(parseCount)
}

export function storeOption(): Option {
  return new Option(
    '--store <url>',
    "the bucket or shared folder for workers' evidence; default: AEC_STORE, the config's, or else the run's folder",
  )
}

export function isolationOption(): Option {
  return new Option('--isolation <mode>', "default: the config's, or else sandbox").choices([
    'sandbox',
    ...ISOLATION_MODES,
  ])
}

export function environmentOption(usual: string): Option {
  return new Option('--environment <kind>', `where packages run; default: ${usual}`).choices(['host', 'image'])
}

export function internetOption(): Option {
  return new Option('--internet', "give each task the network policy of its task.toml; default: the config's")
}

export function noInternetOption(): Option {
  return new Option('--no-internet', 'give tasks only the hosts that are granted')
}

export function answerFileOption(): Option {
  return new Option('--answer-file <path>', "where the agent's final text goes if it left no such file")
}

export function rewardOption(): Option {
  return new Option('--reward <metric>', 'the metric that counts, if a verifier gives several')
}

export function updateBaselineOption(): Option {
  return new Option('-u, --update-baseline', "record each gate's baseline from this run, which must be whole and valid")
}
