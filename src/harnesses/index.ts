import { join } from 'node:path'
import type { Harness } from '../contracts/harness.ts'
import { ConfigError } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { importUserModule } from '../input/user-files.ts'
import { schemaFaults, suggest, violations } from '../input/validate.ts'
import { type AcpDescription, descriptionSchema } from './acp/description.ts'
import { checkedHarness } from './checked.ts'

const BUILT_IN: Record<string, () => Promise<Harness>> = {
  'prime-agent': async () => (await import('./prime-agent/index.ts')).primeAgent,
  acp: () => overAcp({}),
  gemini: async () => overAcp((await import('./presets/gemini.ts')).gemini),
  claude: async () => overAcp((await import('./presets/claude.ts')).claude),
  opencode: async () => overAcp((await import('./presets/opencode.ts')).opencode),
  codex: async () => overAcp((await import('./presets/codex.ts')).codex),
  rlm: async () => (await import('./rlm/index.ts')).rlm,
  command: async () => (await import('./command.ts')).command,
  model: async () => (await import('./model.ts')).model,
  oracle: async () => (await import('./free.ts')).oracle,
  noop: async () => (await import('./free.ts')).noop,
}

/** A built-in harness by its name, or a user's by its absolute path, with the files that the user's is made of. */
export async function loadHarness(name: string): Promise<{ harness: Harness; files: string[] }> {
  if (name.startsWith('/')) {
    const { value, files } = await importUserModule(name)
    return { harness: checkedHarness(await ownHarness(value, name), name), files }
  }
  const load = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name] : undefined
  if (!load) throw new ConfigError(`unknown harness "${name}".${suggest(name, Object.keys(BUILT_IN))}`)
  return { harness: await load(), files: [] }
}

/** A user's file holds a whole harness, or the description of an ACP agent. */
async function ownHarness(value: unknown, file: string): Promise<Harness> {
  if (!isObject(value) || !['act', 'command', 'launch'].some((key) => key in value))
    throw new ConfigError({ file, message: 'must export the result of defineHarness() as its default' })
  const whole = 'act' in value
  const functions = whole
    ? ['act', 'preflight']
    : ['launch', 'preflight', 'thinkingLevels'].filter((key) => key in value)
  const faults = [
    ...functions.filter((key) => typeof value[key] !== 'function').map((key) => `"${key}" must be a function`),
    ...(whole ? [] : violations(descriptionSchema, value).map(({ message }) => message)),
    ...schemaFaults('options', whole ? value.options : { properties: value.options }),
  ]
  if (faults.length > 0) throw new ConfigError(faults.map((fault) => ({ file, message: `in the harness: ${fault}` })))
  if (whole) return value as unknown as Harness
  const { command } = value as AcpDescription
  return overAcp({ ...value, command: command?.map((item) => (/^\.\.?\//.test(item) ? join(file, '..', item) : item)) })
}

async function overAcp(description: AcpDescription): Promise<Harness> {
  return (await import('./acp/index.ts')).acpHarness(description)
}
