import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { onTestFinished } from 'vitest'
import { createProject, repository } from '../support/project.ts'
import { textOf } from '../support/scripted-model.ts'

export const KEY = 'made-up-key-0123456789'
export const AGENT = `${repository}/dist/src/agent/main.js`

export const call = (id, name, input) => ({
  toolCalls: [{ id, name, arguments: JSON.stringify(input) }],
})
export const repl = (id, code) => call(id, 'repl', { code })
export const systemOf = ({ messages }) => textOf(messages[0])
export const resultsOf = ({ messages }) => messages.filter(({ role }) => role === 'tool').map(textOf)

/** The real program under a bare ACP client, with a session open. */
export async function startAgent(args, env = {}, options = {}) {
  const project = createProject()
  const child = spawn(process.execPath, [AGENT, ...args, '--options', JSON.stringify(options)], {
    env: { PATH: process.env.PATH, HOME: project.root, ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const exited = once(child, 'exit')
  onTestFinished(async () => {
    child.stdin.end()
    await exited
  })
  const updates = []
  const pending = []
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, params, result, error } = JSON.parse(line)
    if (params) updates.push(params.update)
    else pending[id - 1](result ?? { error })
  })
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  const request = (method, params) => new Promise((resolve) => send({ id: pending.push(resolve), method, params }))
  await request('initialize', { protocolVersion: 1 })
  const { sessionId } = await request('session/new', { cwd: project.root, mcpServers: [] })
  return {
    project,
    updates,
    prompt: (text) => request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
    cancel: () => send({ method: 'session/cancel', params: { sessionId } }),
  }
}
