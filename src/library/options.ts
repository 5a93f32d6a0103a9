import { resolve } from 'node:path'
import type { Project } from '../config/project.ts'
import { ConfigError } from '../input/errors.ts'
import { violations } from '../input/validate.ts'
import type { RunOptions } from '../run/run.ts'
import { runSettings } from '../run/settings.ts'
import type { ExperimentOptions } from './types.ts'

const text = { type: 'string', expected: 'text' }
const flag = { type: 'boolean', expected: 'true or false' }
const count = { type: 'integer', minimum: 1, expected: 'a whole number, 1 or more' }
const optionsSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    cwd: text,
    out: text,
    resume: flag,
    concurrency: count,
    queue: text,
    store: text,
    shard: { type: 'object', required: ['index', 'count'], properties: { index: count, count } },
    updateBaseline: flag,
    live: flag,
    signal: {},
    onRecord: {},
  },
}

/** A script in plain JavaScript has no types to catch a misspelt option, or a shard that would run nothing. */
export function settingsOf(project: Project, options: ExperimentOptions): RunOptions {
  const faults = violations(optionsSchema, options).map(({ message }) => message)
  const { cwd = '.', out, resume, concurrency, queue, store, shard, updateBaseline, live } = options
  if (options.signal && !(options.signal instanceof AbortSignal)) faults.push('"signal" must be an AbortSignal')
  if (options.onRecord && typeof options.onRecord !== 'function') faults.push('"onRecord" must be a function')
  if (shard && shard.index > shard.count)
    faults.push(`"shard.index" must be at most "shard.count"; found ${shard.index}`)
  if (faults.length > 0) throw new ConfigError(faults.map((fault) => ({ message: `options: ${fault}` })))
  return runSettings(project, {
    out: out && resolve(cwd, out),
    resume,
    concurrency,
    queue,
    store,
    shard,
    updateBaseline,
    live,
  })
}
