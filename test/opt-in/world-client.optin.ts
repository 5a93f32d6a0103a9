// aec-bench's own Python client, unchanged, against our endpoint in the sandbox.
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createProject } from '../support/project.ts'

const { AEC_TEST_BENCH } = process.env
if (!AEC_TEST_BENCH) throw new Error('Set AEC_TEST_BENCH to a checkout of aec-bench.')
const client = join(AEC_TEST_BENCH, 'src/aec_bench/harness/world_actor/client_package')

const AGENT = `
import asyncio, aec_world
print(aec_world.__file__)
async def main():
    print(len((await aec_world.capabilities())["actions"]))
    seen = await aec_world.observe()
    try: await aec_world.invoke("drain", {}, decision_id=seen["decision_id"])
    except aec_world.ActorError as error: print(error.code, error.outcome)
    for name in ["record-confirmation-reading"] * 2 + ["inspect-downstream-area", "escalate-for-engineering-review"]:
        result = await aec_world.invoke(name, {}, decision_id=seen["decision_id"])
        assert result == await aec_world.invoke(name, {}, decision_id=seen["decision_id"], request_id=result["request_id"])
        seen = result["next_observation"]
    print(result["reason"])
asyncio.run(main())`

test("aec-bench's client plays a dam episode", async () => {
  const agent = { harness: 'command', command: ['python3', '-c', AGENT], mounts: [client], env: { PYTHONPATH: client } }
  const project = createProject({ 'suites/s.yaml': { tasks: [{ world: 'dam-seepage' }], agents: { agent } } })
  const { exitCode, all } = await project.aec(['run'])
  expect(exitCode, all).toBe(0)
  const [record] = project.records()
  expect(project.trialFile(record, 'logs/stdout.log').trim().split('\n')).toEqual([
    `${client}/aec_world/__init__.py`,
    '5',
    'world-action-not-available not-dispatched',
    'assessment-submitted',
  ])
  expect(record).toMatchObject({ evaluation: { reward: 1 }, isolation: { benchmark_valid: true } })
})
