import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { Command } from 'commander'
import { type AgentOptions, agentOptionsSchema } from '../contracts/built-in-agent.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { version } from '../input/own-package.ts'
import { type ModelFlags, takeEndpoint } from './model/endpoint.ts'
import { settingsOf } from './settings.ts'

const flags = new Command('aec-agent')
  .description('A recursive agent with a JavaScript REPL. It speaks the Agent Client Protocol on stdin and stdout.')
  .version(version)
  .option('--model <provider/id>', 'default: $AEC_MODEL')
  .option('--base-url <url>', "default: the provider's usual variable, or its own address")
  .option('--api-key <key>', "default: the provider's usual variable")
  .option('--key-file <path>', 'read the key from a file, once, at the start')
  .option('--options <json>', 'as for "harness: rlm", such as {"features":{"memory":false}}')
  .option('--state <folder>', 'where memory and history are kept; default: ~/.aec-agent')
  .option('--trace <id>', "report every session's trajectory to the client, with this id for the root")
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<ModelFlags & { options?: string; state?: string; trace?: string }>()

// The model's code runs as the same user. It must find no key on our command line, and open no debugger on us.
process.title = 'aec-agent'
process.on('SIGUSR1', () => {})
// Exiting runs the handlers that end the REPLs and commands.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130))

try {
  const endpoint = await takeEndpoint(flags)
  const settings = settingsOf(flags.options ? await readOptions(flags.options) : {})
  const state = resolve(flags.state ?? join(homedir(), '.aec-agent'))
  const { serve } = await import('./acp.ts')
  await serve({ endpoint, settings, state, trace: flags.trace })
  process.exit(0)
} catch (error) {
  if (!(error instanceof ConfigError)) throw error
  console.error(`aec-agent: ${error.message}`)
  process.exit(2)
}

async function readOptions(json: string): Promise<AgentOptions> {
  const { violations } = await import('../input/validate.ts')
  let options: AgentOptions
  try {
    options = JSON.parse(json)
  } catch (error) {
    throw new ConfigError(`--options is not JSON: ${messageOf(error)}`)
  }
  const faults = violations(agentOptionsSchema, options)
  if (faults.length > 0) throw new ConfigError(faults.map(({ message }) => ({ message: `in --options: ${message}` })))
  return options
}
