// The questions example against a real, small model, which both answers and judges. Nothing is scripted.
import { cpSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { createProject, repository } from '../support/project.ts'
import { KEY, startLlama } from '../support/real-model.ts'

test('every question gets a score and a reason, and every token is counted', async () => {
  const llama = await startLlama(8192, { 'n-predict': 400, 'reverse-prompt': '<none>', temp: 0.7, seed: 1 })
  onTestFinished(llama.stop)
  const project = createProject()
  cpSync(`${repository}/examples/questions`, project.path('suites'), { recursive: true })
  const { all } = await project.aec(['run'], { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${llama.url}/v1` })
  console.log(all)
  const records = project.records()
  expect(
    records.map(({ evaluation }) => typeof evaluation.details?.clear?.reason),
    all,
  ).toEqual(Array(6).fill('string'))
  const written = records.reduce(
    (sum, { usage, evaluation }) => sum + usage.output_tokens + evaluation.usage.output_tokens,
    0,
  )
  expect(written).toBe((await llama.counts()).output_tokens)
})
