import type { Box } from '../contracts/isolation.ts'
import type { McpServer } from '../contracts/task.ts'
import { endOf } from '../environments/health.ts'
import { hostSecrets } from '../environments/host-secrets.ts'
import { inBox } from '../environments/mcp-servers.ts'
import { runProgram } from '../environments/run-program.ts'
import { LineSplitter } from '../files/line-splitter.ts'
import { parseObject } from '../input/json.ts'
import { version } from '../input/own-package.ts'
import { failAs, InvalidTrial } from '../validity/invalid-trial.ts'
import type { Attempt } from './attempt.ts'
import { withThrowawayAttempt } from './throwaway.ts'

const ANSWER_SECONDS = 60
const HELLO = {
  ...{ jsonrpc: '2.0', id: 1, method: 'initialize' },
  params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'vitest-aec', version } },
}

/** Asks a server at a URL from the agent's side of the network. One that speaks a later protocol may well answer 400. */
const ASK_URL = `const { url, headers, transport } = JSON.parse(process.env.SERVER)
const hello = ${JSON.stringify(JSON.stringify(HELLO))}
const usual = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' }
const fail = (why) => { console.error(url, why); process.exit(1) }
fetch(url, { headers: { ...usual, ...headers }, ...(transport === 'http' && { method: 'POST', body: hello }) }).then(
  ({ status }) => (status > 400 ? fail('has the status ' + status) : console.log(hello)),
  (error) => fail('cannot be reached: ' + (error.cause ?? error).message),
)`

type StdioServer = Extract<McpServer, { command: string[] }>

const passed = new WeakMap<McpServer[], Promise<void>>()

/**
 * Before an arm's first trial, each of its MCP servers has to answer. Agents go on in silence without a server that
 * does not start, and a study would then find that it makes no difference.
 */
export async function requireServers(attempt: Attempt): Promise<void> {
  const { mcpServers } = attempt.trial.cell.agent
  if (!mcpServers?.length || attempt.job.previous) return
  const earlier = passed.get(mcpServers)
  // Another trial's failure may be its own task's, or its cancellation.
  if (earlier && (await Promise.allSettled([earlier]))[0].status === 'fulfilled') return
  const check = tryServers(attempt, mcpServers)
  passed.set(mcpServers, check)
  return check
}

/** In an environment of its own, so that no trial finds what a server left. */
async function tryServers({ trial, signal, sideSpend }: Attempt, servers: McpServer[]): Promise<void> {
  const { agent, task } = trial.cell
  await withThrowawayAttempt({ trial, control: 'free' }, { signal, budget: sideSpend.link.budget }, async (attempt) => {
    const environment = await attempt.openEnvironment().catch(failAs('staging_failed'))
    for (const server of servers) {
      const { mounts, network, bounds, installation } = agent
      const env = { ...agent.env, ...hostSecrets(agent.secrets) }
      const programs = [...installation.programs, ...('url' in server ? [process.execPath] : [])]
      const grants = { mounts, network, bounds, env, programs, internet: task.internet }
      const box = await environment.openBox('agent', { ...grants, binds: [], path: [] })
      await requireAnswer(asProgram(inBox(server, agent.secrets, box)), box, signal)
    }
  })
}

function asProgram(server: McpServer): StdioServer {
  if ('command' in server) return server
  return { name: server.name, command: [process.execPath, '-e', ASK_URL], env: { SERVER: JSON.stringify(server) } }
}

async function requireAnswer(server: StdioServer, box: Box, signal: AbortSignal): Promise<void> {
  const answered = new AbortController()
  const lines = new LineSplitter()
  const write = (chunk: string | Uint8Array): void => {
    for (const line of lines.push(Buffer.from(chunk))) if (parseObject(line ?? '')?.id === HELLO.id) answered.abort()
  }
  // Its input stays open, since some servers end with that before they have answered.
  const spawn: Box['spawn'] = (command, options) => {
    const program = box.spawn(command, options)
    program.stdin.on('error', () => {}).write(`${JSON.stringify(HELLO)}\n`)
    return program
  }
  const end = await runProgram({ spawn, processes: box.processes, close: box.close }, server.command, {
    ...{ stdout: { write }, stderr: { write() {} }, env: server.env },
    signal: AbortSignal.any([signal, answered.signal]),
    timeoutMs: ANSWER_SECONDS * 1000,
  })
  if (!answered.signal.aborted)
    throw new InvalidTrial('start_failed', `the MCP server "${server.name}" gave no answer, and ${endOf(end)}`)
}
