// BullMQ ships inside this package. As a dependency it brings an install script, on which pnpm fails every install.
import { writeFileSync } from 'node:fs'
import { build } from 'rolldown'
import { licencesOf } from './licences.mjs'

const file = 'dist/src/run/queue/bullmq.js'
const { output } = await build({
  input: 'src/run/queue/bullmq.ts',
  platform: 'node',
  // Only ioredis is ever loaded: the others are optional, and their absence is expected.
  external: ['ioredis', 'msgpackr-extract', 'pg', 'redis', '@valkey/valkey-glide'],
  checks: { circularDependency: false, eval: false },
  output: { file, format: 'esm', codeSplitting: false },
})
writeFileSync(file.replace(/js$/, 'LICENSE.txt'), `${licencesOf(output[0].modules)}\n`)
