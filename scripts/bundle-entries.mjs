// A run loads some 450 of our modules, and Node takes longer to find and link them than to run them. This gives each
// public entry a few files in dist/src/bundle/ instead. The modules stay too, for the threads and programs that start by path.
import { rmSync } from 'node:fs'
import { resolve } from 'node:path'
import { build } from 'rolldown'

/** They are bundled together, so that a process which loads several has each module once. */
const ENTRIES = [
  'src/cli/main',
  'src/index',
  'src/vitest/plugin',
  'src/vitest/fixtures',
  'src/vitest/runner',
  'reporters/index',
]
/** Each is one file, with all that it imports and that no earlier one has. */
const GROUPS = {
  project: /config\/project\.js$/,
  cli: /cli\/program\.js$/,
  'warm-up': /run\/warm-up\.js$/,
  results: /cli\/print-report\.js$/,
  run: /(run\/(experiment|resumed|settings)|plan\/index)\.js$/,
  gateway: /gateway\/parts\.js$/,
}

rmSync('dist/src/bundle', { recursive: true, force: true })
await build({
  input: Object.fromEntries(ENTRIES.map((entry) => [entry, `dist/${entry}.js`])),
  platform: 'node',
  plugins: [
    {
      name: 'only-ours',
      resolveId(specifier, importer) {
        if (!importer) return null
        if (!specifier.startsWith('.')) return false
        const id = resolve(importer, '..', specifier)
        return id.startsWith(resolve('dist/src/vendor')) ? { id, external: 'relative' } : null
      },
    },
  ],
  checks: { ineffectiveDynamicImport: false },
  output: {
    dir: 'dist',
    format: 'esm',
    chunkFileNames: 'src/bundle/[name]-[hash].js',
    comments: false,
    codeSplitting: { groups: Object.entries(GROUPS).map(([name, test], index) => ({ name, test, priority: -index })) },
  },
})
