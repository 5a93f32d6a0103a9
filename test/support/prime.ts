import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { primeAgent } from '../../src/harnesses/prime-agent/index.ts'
import { act } from './harness.ts'

export const RECORDINGS = join(import.meta.dirname, '../fixtures/prime-agent')
export const REPLAY = [process.execPath, join(import.meta.dirname, 'replay-prime.mjs')]

/** Runs the Prime harness on a replay of a recording. `after` is code that runs once the session files are in place. */
export async function replay(name, { from = RECORDINGS, after = '', settings = {}, ...rest } = {}) {
  const env = { RECORDING: join(from, name), THEN: after, ...settings.env }
  const options = { ...(name.startsWith('json') && { mode: 'json' }), ...settings.options }
  const result = await act(primeAgent, { command: REPLAY, model: 'scripted/model-1', ...settings, env, options }, rest)
  return { ...result, launch: JSON.parse(readFileSync(join(result.workspace, 'launch.json'), 'utf8')) }
}
