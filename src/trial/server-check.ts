import { join } from 'node:path'
import type { Box } from '../contracts/isolation.ts'
import type { McpServer } from '../contracts/task.ts'
import { endOf } from '../environments/health.ts'
import { hostSecrets } from '../environments/host-secrets.ts'
import { removeSoon, scratchRoot } from '../environments/index.ts'
import { inBox } from '../environments/mcp-servers.ts'
import { runProgram } from '../environments/run-program.ts'
import { LineSplitter } from '../files/line-splitter.ts'
import { parseObject } from '../input/json.ts'
import { version } from '../input/own-package.ts'
import { failAs, InvalidTrial } from '../validity/invalid-trial.ts'
import { Attempt } from './attempt.ts'

const ANSWER_SECONDS = 60
const HELLO = {
  ...{ jsonrpc: '2.0', id: 1, method: 'initialize' },
  params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'vitest-aec', version } },
}

const passed = new WeakMap<McpServer[], Promise<void>>()
let serial = 0

/**
 * Before an arm's first trial, each of its stdio servers has to answer. Agents go on in silence without a server that
 * does not start, and a study would then find that it makes no difference.
 */
export async function requireServers(attempt: Attempt): Promise<void> {
  const { mcpServers } = attempt.trial.cell.agent
  if (!mcpServers?.some((server) => 'command' in server) || attempt.job.previous) return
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
  const folder = join(scratchRoot(), `servers${serial++}`)
  const attempt = new Attempt(
    { runId: '', trial, attempt: 1, folder, previous: null },
    { signal, budget: sideSpend.link.budget },
  )
  try {
    const environment = await attempt.openEnvironment().catch(failAs('staging_failed'))
    for (const server of servers.filter((server) => 'command' in server)) {
      const { mounts, network, bounds, installation } = agent
      const env = { ...agent.env, ...hostSecrets(agent.secrets) }
      const grants = { mounts, network, bounds, env, programs: installation.programs, internet: task.internet }
      const box = await environment.openBox('agent', { ...grants, binds: [], path: [] })
      await requireAnswer(inBox(server, agent.secrets, box), box, signal)
    }
  } finally {
    attempt.close()
    removeSoon(folder)
  }
}

async function requireAnswer(
  server: Extract<McpServer, { command: string[] }>,
  box: Box,
  signal: AbortSignal,
): Promise<void> {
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
