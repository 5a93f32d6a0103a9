import { randomUUID } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { agent, type ContentBlock, ndJsonStream, RequestError } from '@agentclientprotocol/sdk'
import { messageOf } from '../input/errors.ts'
import { version } from '../input/own-package.ts'
import { type AgentSetup, Conversation } from './conversation.ts'

const INTERNAL_ERROR = -32603

/** Serves ACP on stdin and stdout, until stdin ends. */
export async function serve(setup: AgentSetup): Promise<void> {
  const conversations = new Map<string, Conversation>()
  const find = (sessionId: string): Conversation => {
    const found = conversations.get(sessionId)
    if (!found) throw RequestError.invalidParams(undefined, `there is no session "${sessionId}"`)
    return found
  }
  const connection = agent({ name: 'aec-agent' })
    .onRequest('initialize', () => ({
      protocolVersion: 1,
      agentInfo: { name: 'aec-agent', version },
      agentCapabilities: {
        promptCapabilities: { embeddedContext: true },
        mcpCapabilities: { http: true, sse: true },
        sessionCapabilities: { close: {} },
      },
    }))
    .onRequest('session/new', ({ params, client }) => {
      const sessionId = randomUUID()
      const folder = join(setup.state, 'history', sessionId)
      mkdirSync(folder, { recursive: true, mode: 0o700 })
      const conversation = new Conversation(setup, params, folder, (update) => {
        client.notify('session/update', { sessionId, update }).catch(() => {})
      })
      conversations.set(sessionId, conversation)
      return { sessionId }
    })
    .onRequest('session/prompt', ({ params }) =>
      find(params.sessionId)
        .prompt(params.prompt.map(textOf).join(''))
        .catch((error) => {
          throw new RequestError(INTERNAL_ERROR, messageOf(error))
        }),
    )
    .onNotification('session/cancel', ({ params }) => conversations.get(params.sessionId)?.cancel())
    .onRequest('session/close', async ({ params }) => {
      await find(params.sessionId).close()
      conversations.delete(params.sessionId)
      return {}
    })
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>))
  await connection.closed
  await Promise.all([...conversations.values()].map((conversation) => conversation.close()))
}

function textOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text
  if (block.type === 'resource_link') return ` ${block.uri} `
  if (block.type === 'resource' && 'text' in block.resource)
    return `\n\n${block.resource.uri}:\n${block.resource.text}\n`
  throw RequestError.invalidParams(undefined, `a prompt takes text only; found ${block.type}`)
}
