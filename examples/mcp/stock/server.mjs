// An MCP server on stdio, with one tool.
import { createInterface } from 'node:readline'

const STOCK = { bolts: 412, washers: 97, hinges: 23 }
const COUNT = {
  name: 'count',
  description: 'Says how many of an item are in stock.',
  inputSchema: { type: 'object', properties: { item: { type: 'string' } }, required: ['item'] },
}
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'stock', version: '1' },
  }),
  'tools/list': () => ({ tools: [COUNT] }),
  'tools/call': (call) => ({ content: [{ type: 'text', text: String(STOCK[call.arguments?.item] ?? 0) }] }),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const result = METHODS[method]?.(params)
  const reply = result ? { result } : { error: { code: -32601, message: `no method ${method}` } }
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }))
}
