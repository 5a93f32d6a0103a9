const { createInterface } = require('node:readline')
const { invocation, send } = require('./client.cjs')

const VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05']
const noInput = { type: 'object', properties: {} }

const tools = [
  {
    name: 'capabilities',
    description: "List the world's actions, each with the JSON Schema of its arguments. This is free.",
    inputSchema: noInput,
    annotations: { readOnlyHint: true },
  },
  {
    name: 'observe',
    description: 'Look at the world, and get the decision id that the next action needs. This is free.',
    inputSchema: noInput,
    annotations: { readOnlyHint: true },
  },
  {
    name: 'invoke',
    description: 'Take one action. It counts against the budget even if the world rejects it.',
    inputSchema: {
      type: 'object',
      properties: {
        action_name: { type: 'string', description: 'A name from capabilities.' },
        arguments: { type: 'object', additionalProperties: true, description: "As in the action's input_schema." },
        decision_id: { type: 'string', description: 'The newest one, from observe or from next_observation.' },
        request_id: { type: 'string', description: 'Only to repeat a request whose outcome is unknown.' },
      },
      required: ['action_name', 'decision_id'],
    },
  },
]

/** The `result` or `error` of one JSON-RPC request. */
async function respond(method, params) {
  if (method === 'initialize') {
    const protocolVersion = VERSIONS.includes(params?.protocolVersion) ? params.protocolVersion : VERSIONS[0]
    return { result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'world', version: '1' } } }
  }
  if (method === 'ping') return { result: {} }
  if (method === 'tools/list') return { result: { tools } }
  if (method !== 'tools/call') return { error: { code: -32601, message: 'Method not found' } }
  if (!tools.some(({ name }) => name === params?.name)) return { error: { code: -32602, message: 'Unknown tool' } }
  const input = params.arguments ?? {}
  const reply = await send(
    params.name === 'invoke'
      ? invocation(input.action_name, input.arguments, input.decision_id, input.request_id)
      : { operation: params.name },
  )
  return { result: { content: [{ type: 'text', text: JSON.stringify(reply.result ?? reply) }], isError: !reply.ok } }
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const write = (id, body) => console.log(JSON.stringify({ jsonrpc: '2.0', id, ...body }))
  let message
  try {
    message = line.trim() && JSON.parse(line)
  } catch {
    return write(null, { error: { code: -32700, message: 'Parse error' } })
  }
  if (message?.id !== undefined && message.method) write(message.id, await respond(message.method, message.params))
})
