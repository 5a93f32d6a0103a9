// Whole `oracle` trials, with their replay, evaluation and evidence, beside aec-bench's own reference players.
// Run: npx jiti bench/world-trials.ts [--aec-bench CHECKOUT --python PYTHON]
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { execa } from 'execa'
import { runExperiment } from '../dist/src/index.js'
import { offline, scratchProject } from './support.ts'

const TRIALS = 30
const path = { type: 'string' } as const
const { values } = parseArgs({ options: { 'aec-bench': path, python: path } })
const cwd = scratchProject({})

/** The peer's imports, which are not timed, and then one play. It has no in-process player for the dam. */
const PEER: Record<string, [imports: string, play: string]> = {
  'pump-station': [
    'from aec_bench.worlds.stewardship.wastewater_pump_station import reference_controller as api',
    'api.run_pump_station_reference_controller(repository_root=folder, run_id="r", episode_id="e", world_branch_id="b")',
  ],
  'hydraulic-review': [
    `from aec_bench.lifecycles import catalogue
from aec_bench.lifecycles.runtime.lifecycle import run_lifecycle
from aec_bench.lifecycles.stormwater_design import hydraulic_review, hydraulic_review_smoke as smoke`,
    `package, run = catalogue.materialize_lifecycle(hydraulic_review.TEMPLATE_ID, folder / "package"), folder / "run"
player = smoke.build_hydraulic_review_smoke_environment(package)
run_lifecycle(package, run, episode_environment=player, operation_resolver=catalogue.lifecycle_operation_resolver(package, run))
assert catalogue.verify_lifecycle(package, run)["reward"] == 1`,
  ],
}

for (const world of ['dam-seepage', 'pump-station', 'hydraulic-review']) {
  const ours = await timeOurs(world)
  const theirs = await timePeer(world)
  const beside = theirs ? `; aec-bench ${theirs.toFixed(0)} ms, ${(theirs / ours).toFixed(0)} times as long` : ''
  console.log(`${world}: ${ours.toFixed(0)} ms a trial${beside}`)
}

async function timeOurs(world: string): Promise<number> {
  const suite = { name: 'trials', tasks: [{ world }], agents: { oracle: { harness: 'oracle' } }, repetitions: TRIALS }
  const started = performance.now()
  const { records } = await runExperiment({ ...suite, isolation: 'development_same_user' }, { cwd, concurrency: 1 })
  const each = (performance.now() - started) / TRIALS
  if (!records.every(({ evaluation }) => (evaluation.reward ?? 0) > 0.9)) throw new Error(`oracle failed on ${world}`)
  return each
}

async function timePeer(world: string): Promise<number | null> {
  const { 'aec-bench': checkout, python } = values
  const [imports, play] = PEER[world] ?? []
  if (!checkout || !python || !play) return null
  const script = `import pathlib, tempfile, time
${imports}
folder = pathlib.Path(tempfile.mkdtemp(dir=".")).resolve()
started = time.perf_counter()
${play}
print((time.perf_counter() - started) * 1000)`
  const env = { HOME: cwd, PATH: '/usr/bin:/bin', PYTHONPATH: join(checkout, 'src'), PYTHONDONTWRITEBYTECODE: '1' }
  const [file = '', ...args] = offline([python, '-c', script])
  return Number((await execa(file, args, { cwd, env, extendEnv: false })).stdout)
}
