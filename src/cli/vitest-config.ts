import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export const PLUGIN_ADVICE = `add "import { aec } from 'vitest-aec/plugin'", and put aec() in "plugins".`

/** The file that Vitest would read in this folder. */
export function findVitestConfig(folder: string): string | undefined {
  const names = ['vitest', 'vite'].flatMap((tool) =>
    ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'].map((ending) => `${tool}.config.${ending}`),
  )
  return names.map((name) => join(folder, name)).find(existsSync)
}

export function usesPlugin(config: string): boolean {
  return readFileSync(config, 'utf8').includes('vitest-aec/plugin')
}
