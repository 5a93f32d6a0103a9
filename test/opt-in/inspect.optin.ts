// Our scorers beside Inspect AI's, on the same replies: those that GSM8K's authors published from their own models.
// AEC_TEST_INSPECT is the Python that has inspect-ai, and AEC_TEST_GSM8K is example_model_solutions.jsonl of
// openai/grade-school-math (MIT).
import { readFileSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { createProject } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'

const { AEC_TEST_INSPECT, AEC_TEST_GSM8K } = process.env
if (!AEC_TEST_INSPECT || !AEC_TEST_GSM8K) throw new Error('Set AEC_TEST_INSPECT and AEC_TEST_GSM8K.')

const EVAL = `import json
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes, match
from inspect_ai.solver import solver

@solver
def stored():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("stored", state.metadata["reply"])
        return state
    return solve

rows = [json.loads(line) for line in open("rows.jsonl")]
samples = [Sample(id=row["id"], input=row["question"], target=row["answer"], metadata=row) for row in rows]
[log] = eval(Task(dataset=samples, solver=stored(), scorer=[match(numeric=True), includes()]), model="none", display="none")
print(json.dumps({s.id: {name: int(score.value == "C") for name, score in s.scores.items()} for s in log.samples}))
`

test('each row gets the score that Inspect AI gives it', async () => {
  const models = ['6b_finetuning', '6b_verification', '175b_finetuning', '175b_verification']
  const lines = readFileSync(AEC_TEST_GSM8K, 'utf8').trim().split('\n').slice(0, 600)
  const rows = lines.map((line, index) => {
    const { question, ground_truth, [models[index % models.length]]: reply } = JSON.parse(line)
    return { id: `q${index}`, question, answer: ground_truth.split('A: ').at(-1), reply: reply.solution }
  })
  const replies = new Map(rows.map(({ question, reply }) => [question, reply]))
  const { url } = await scriptedModel(({ messages }) => ({ content: replies.get(textOf(messages[0])) }))
  const scorers = { match: { number: '{{answer}}' }, includes: { contains: '{{answer}}', ignore_case: true } }
  const project = createProject({
    'rows.jsonl': rows.map((row) => JSON.stringify(row)).join('\n'),
    'eval.py': EVAL,
    'suites/s.yaml': {
      tasks: [{ dataset: '../rows.jsonl', id: '{{id}}', instruction: '{{question}}', scorers, reward: 'match' }],
      agents: { stored: { harness: 'model', model: 'openai-compatible/m', base_url: `${url}/v1` } },
    },
  })
  await project.aec(['run'])
  const ours = Object.fromEntries(
    project.records().map(({ task, evaluation }) => [task.id.slice(5), evaluation.metrics]),
  )
  const alone = { cwd: project.root, env: { HOME: project.root, PATH: '/usr/bin:/bin' }, extendEnv: false }
  const { stdout } = await execa('unshare', ['--net', '--map-current-user', AEC_TEST_INSPECT, 'eval.py'], alone)
  expect(ours).toEqual(JSON.parse(stdout))
  expect(new Set(Object.values(ours).map((metrics) => JSON.stringify(metrics))).size).toBeGreaterThan(2)
})
