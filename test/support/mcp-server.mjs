// An MCP server with one tool, `ask`. It serves stdio when it is run, and `serveHttp` serves /mcp and /sse.
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'

function reply({ id, method, params }, answer) {
  if (id === undefined) return null
  const serverInfo = { name: 'test', version: '1' }
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    'tools/list': { tools: [{ name: 'ask', description: 'Gives the answer.', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: answer }] },
  }[method]
  return JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: method } }) })
}

/** The answer is the request's header `x-answer`. */
export function serveHttp() {
  const streams = []
  return createServer(async (request, response) => {
    if (request.url === '/sse') {
      response.writeHead(200, { 'content-type': 'text/event-stream' })
      return response.write(`event: endpoint\ndata: /${streams.push(response) - 1}\n\n`)
    }
    if (request.method !== 'POST') return response.writeHead(405).end()
    const text = reply(await json(request), request.headers['x-answer'])
    if (text && request.url === '/mcp') return response.writeHead(200, { 'content-type': 'application/json' }).end(text)
    if (text) streams[request.url.slice(1)].write(`event: message\ndata: ${text}\n\n`)
    response.writeHead(202).end()
  })
}

if (process.argv[2] === 'stdio') {
  for await (const line of createInterface({ input: process.stdin })) {
    const text = reply(JSON.parse(line), process.env.ANSWER)
    if (text) console.log(text)
  }
}
