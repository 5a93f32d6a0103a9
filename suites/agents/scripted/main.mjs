// A SCRIPTED agent: fixed rules, and no model. It shows how a study runs, and says nothing about any real agent.
// It speaks ACP, reaches a world through the MCP server that it is given, and reads the skills that are installed.
import { spawn } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { CALCULATIONS } from './calculations.mjs'
import { playDam } from './dam.mjs'
import { playHydraulic } from './hydraulic.mjs'
import { playPump } from './pump.mjs'

const PLAYERS = {
  'dam-seepage-monitoring': playDam,
  'wastewater-pump-station-stewardship.v1': playPump,
  'hydraulic-interaction-review': playHydraulic,
}
const sessionId = 'scripted'
let server
let toolCalls = 0

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {}, agentInfo: { name: 'scripted', version: '1' } }),
  'session/new': ({ mcpServers }) => {
    server = mcpServers.find(({ name }) => name === 'world')
    return { sessionId }
  },
  'session/prompt': async ({ prompt }) => {
    const advice = await readSkills()
    const text = await (server ? play(advice) : solve(prompt[0].text, advice))
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: `[scripted, no model] ${text}` } })
    return { stopReason: 'end_turn' }
  },
}

/** The text of every installed skill. A script follows a piece of advice only if it finds the words there. */
async function readSkills() {
  const folder = process.env.AEC_SKILLS_DIR
  const texts = []
  for (const name of readdirSync(folder)) {
    const path = join(folder, name, 'SKILL.md')
    texts.push(await tool('read', { path }, () => readFileSync(path, 'utf8')))
  }
  return texts.join('\n').replace(/\s+/g, ' ')
}

async function solve(instruction, advice) {
  const calculate = Object.entries(CALCULATIONS).find(([title]) => instruction.includes(title))?.[1]
  if (!calculate) return 'I have no script for this task.'
  const input = JSON.parse(await tool('read', { path: 'input.json' }, () => readFileSync('input.json', 'utf8')))
  const content = JSON.stringify(calculate(input, /apply every margin/i.test(advice)))
  return tool('write', { path: 'output.json', content }, () => {
    writeFileSync('output.json', content)
    return 'The answer is in output.json.'
  })
}

async function play(advice) {
  const env = Object.fromEntries(server.env.map(({ name, value }) => [name, value]))
  const child = spawn(server.command, server.args, { env, stdio: ['pipe', 'pipe', 'inherit'] })
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const ask = async (method, params) => {
    send(child.stdin, { id: toolCalls, method, params })
    return JSON.parse((await replies.next()).value).result
  }
  const call = async (name, input) => {
    const text = await tool(
      name,
      input,
      async () => (await ask('tools/call', { name, arguments: input })).content[0].text,
    )
    return JSON.parse(text)
  }
  try {
    await ask('initialize', {
      protocolVersion: '2025-06-18',
      capabilities: {},
      clientInfo: { name: 'scripted', version: '1' },
    })
    send(child.stdin, { method: 'notifications/initialized' })
    const player = PLAYERS[(await call('capabilities', {})).task_world_id]
    const world = await call('observe', {})
    world.act = async (action_name, args = {}) => {
      const result = await call('invoke', { action_name, arguments: args, decision_id: world.decision_id })
      if (result.error) throw new Error(result.error.detail)
      Object.assign(world, result.next_observation)
      return { ...result.task_receipt, applied: result.status === 'applied' }
    }
    return player ? await player(world, advice) : 'I have no script for this world.'
  } catch (error) {
    return `I had to stop: ${error.message}`
  } finally {
    child.stdin.end()
  }
}

/** Runs something that gives text, and reports it as a tool call. */
async function tool(title, rawInput, run) {
  const toolCallId = `call-${++toolCalls}`
  update({ sessionUpdate: 'tool_call', toolCallId, title, status: 'in_progress', rawInput })
  const text = await run()
  const content = [{ type: 'content', content: { type: 'text', text } }]
  update({ sessionUpdate: 'tool_call_update', toolCallId, status: 'completed', content })
  return text
}

function update(body) {
  send(process.stdout, { method: 'session/update', params: { sessionId, update: body } })
}

function send(stream, message) {
  stream.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const error = { code: -32601, message: 'Method not found' }
  send(process.stdout, methods[method] ? { id, result: await methods[method](params) } : { id, error })
}
