import { ConfigError } from '../contracts/errors.ts'
import type { Harness } from '../contracts/harness.ts'
import { isObject } from '../contracts/json.ts'
import { importUserModule } from '../contracts/user-files.ts'
import { suggest } from '../contracts/validate.ts'

const BUILT_IN: Record<string, () => Promise<Harness>> = {
  'prime-agent': async () => (await import('./prime-agent/index.ts')).primeAgent,
  acp: async () => (await import('./acp/index.ts')).acpHarness({}),
  command: async () => (await import('./command.ts')).command,
  oracle: async () => (await import('./free.ts')).oracle,
  noop: async () => (await import('./free.ts')).noop,
}

/** A built-in harness by its name, or a user's by its absolute path, with the files that the user's is made of. */
export async function loadHarness(name: string): Promise<{ harness: Harness; files: string[] }> {
  if (name.startsWith('/')) {
    const { value, files } = await importUserModule(name)
    if (isObject(value) && typeof value.act === 'function' && typeof value.preflight === 'function') {
      return { harness: value as unknown as Harness, files }
    }
    throw new ConfigError({ file: name, message: 'must export the result of defineHarness() as its default' })
  }
  const load = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name] : undefined
  if (!load) throw new ConfigError(`unknown harness "${name}".${suggest(name, Object.keys(BUILT_IN))}`)
  return { harness: await load(), files: [] }
}
