// The source may import a package of `devDependencies`. This puts the code that it uses of those into dist/src/vendor/,
// without their sources, maps and other builds, which would treble the install. Our own files stay where they are.
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { build } from 'rolldown'
import { globSync } from 'tinyglobby'
import { licencesOf } from './licences.mjs'

const { dependencies, devDependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
/** BullMQ and ioredis load these only if they are there. */
const OPTIONAL = ['msgpackr-extract', 'pg', 'redis', '@valkey/valkey-glide', 'supports-color']
const OUTSIDE = [...Object.keys({ ...dependencies, ...peerDependencies }), ...OPTIONAL]
const BUNDLED = Object.keys(devDependencies).filter((name) => !OUTSIDE.includes(name))

const isOf = (packages, specifier) => packages.some((name) => `${specifier}/`.startsWith(`${name}/`))
const importsOf = (file) => [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'([^'.][^']*)'/g)]
const importers = globSync('dist/src/**/*.js', { ignore: 'dist/src/vendor' }).filter((file) =>
  importsOf(file).some(([, specifier]) => isOf(BUNDLED, specifier)),
)

/** No library's code goes into a file of ours, since bundle-entries.mjs copies those. */
const librariesApart = { name: 'library', test: /node_modules/, entriesAware: true }

rmSync('dist/src/vendor', { recursive: true, force: true })
const { output } = await build({
  input: Object.fromEntries(importers.map((file) => [file.slice('dist/src/'.length, -'.js'.length), file])),
  platform: 'node',
  makeAbsoluteExternalsRelative: false,
  plugins: [
    {
      name: 'own-imports',
      resolveId(specifier, importer) {
        if (!importer) return null
        // A library gets the version that it asks for, which need not be ours.
        if (!importer.startsWith(resolve('dist'))) return isOf(OPTIONAL, specifier) ? false : null
        return isOf(BUNDLED, specifier) ? null : false
      },
    },
  ],
  checks: { circularDependency: false, eval: false },
  output: {
    dir: 'dist/src',
    format: 'esm',
    chunkFileNames: 'vendor/[hash].js',
    comments: false,
    codeSplitting: { groups: [librariesApart] },
  },
})
const modules = Object.assign({}, ...output.map(({ modules }) => modules))
writeFileSync('dist/src/vendor/LICENSES.txt', `${licencesOf(modules)}\n`)
