import { LLMock } from '@copilotkit/aimock'
import { onTestFinished } from 'vitest'

/**
 * A model on loopback that speaks every provider's format. `answer` gets each request as an OpenAI chat request, and
 * gives an aimock response. The server's own count of what it answered is in `usage`.
 */
export async function scriptedModel(answer, finished = onTestFinished) {
  const usage = { model_calls: 0, input_tokens: 0, output_tokens: 0 }
  const requests = []
  const server = new LLMock({ port: 0 }).on({ predicate: () => true }, async (request) => {
    requests.push(request)
    const response = await answer(request)
    if (response.error) return response
    const [input, output] = [response.inputTokens ?? 1000 + request.messages.length, 20 + usage.model_calls]
    usage.model_calls++
    usage.input_tokens += input
    usage.output_tokens += output
    const counts = { prompt_tokens: input, completion_tokens: output, input_tokens: input, output_tokens: output }
    const gemini = { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output }
    return { ...response, usage: { ...counts, ...gemini, total_tokens: input + output } }
  })
  const url = await server.start()
  finished(() => server.stop())
  return { url, usage, requests }
}

export function textOf({ content }) {
  return typeof content === 'string' ? content : (content ?? []).map(({ text }) => text ?? '').join('')
}

/**
 * Answers each conversation from its own list of steps, and with "Done." after the last. A conversation whose first
 * user message holds `[[name]]` follows that list, and any other follows `root`.
 */
export function bySteps(scripts) {
  return ({ messages }) => {
    const name = /\[\[(\w+)\]\]/.exec(textOf(messages.find(({ role }) => role === 'user')))?.[1] ?? 'root'
    return scripts[name][messages.filter(({ role }) => role === 'assistant').length] ?? { content: 'Done.' }
  }
}

/** A step that runs one cell in Prime's kernel. */
export function cell(id, code) {
  return { toolCalls: [{ id, name: 'ipython', arguments: JSON.stringify({ code }) }] }
}
