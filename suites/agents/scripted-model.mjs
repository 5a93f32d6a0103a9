// A SCRIPTED model for replay.yaml: it calls the tool, and then repeats its result.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

export async function serveModel() {
  const server = createServer(async (request, response) => {
    const { model, messages } = await json(request)
    const { role, content } = messages.at(-1)
    const [, amount, unit] = /([\d.]+) (\w+)\?/.exec(content) ?? []
    const call = {
      id: 'call_1',
      type: 'function',
      function: { name: 'convert', arguments: JSON.stringify({ amount: Number(amount), unit }) },
    }
    const choice =
      role === 'tool'
        ? { message: { role: 'assistant', content }, finish_reason: 'stop' }
        : { message: { role: 'assistant', content: null, tool_calls: [call] }, finish_reason: 'tool_calls' }
    const usage = { prompt_tokens: 400 * messages.length, completion_tokens: 30 }
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ model, choices: [choice], usage }))
  })
  await once(server.listen(18473, '127.0.0.1'), 'listening')
  return server
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await serveModel()
