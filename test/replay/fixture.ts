import { vi } from 'vitest'
import { runExperiment } from 'vitest-aec'
import { KEY, provider } from '../gateway/provider.ts'
import { createProject, type Files } from '../support/project.ts'

const PRICES = { 'openai/gpt-5.5': { input: 1000, output: 1000 }, 'openai/judge': { input: 100, output: 100 } }

/** A scripted chat model. Unless `answer` says more, each call takes 10 tokens, which cost 0.01. */
export async function chatModel(answer) {
  return provider(async ({ body, index }, response) => {
    const given = await answer(body, index, response)
    if (given === undefined) return
    const {
      content,
      tokens = 5,
      model = body.model,
      cached = 0,
    } = typeof given === 'string' ? { content: given } : given
    const usage = { prompt_tokens: tokens, completion_tokens: 5, prompt_tokens_details: { cached_tokens: cached } }
    const choices = [{ message: { role: 'assistant', content }, finish_reason: 'stop' }]
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ model, choices, usage }))
  })
}

export function lastWords({ messages }) {
  return messages.at(-1).content
}

/** A project whose one suite is run in this process. `write` lays keys over the suite that `base` gives. */
export function replayProject(base: object, files: Files = {}) {
  const project = createProject(files)
  const write = (more = {}, gate = {}) =>
    project.write({
      'suites/s.yaml': {
        prices: PRICES,
        retries: 0,
        gate: { baseline: 'baselines/s.json', ...gate },
        ...base,
        ...more,
      },
    })
  write()
  async function run({ key = KEY, env = {}, ...options } = {}) {
    for (const [name, value] of Object.entries({ OPENAI_API_KEY: key, CI: '', ...env })) vi.stubEnv(name, value)
    const result = await runExperiment(undefined, { cwd: project.root, ...options }).finally(() => vi.unstubAllEnvs())
    return { ...result, gate: result.summary.suites[0].gate }
  }
  return { project, write, run }
}
