import fs from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import process from 'node:process'
import { setTimeout as sleep } from 'node:timers/promises'
import type { BirpcReturn } from 'birpc'
import { runShell } from '../shell.ts'
import { awaited, currentCell, evaluate } from './cell.ts'
import type { HostFunctions, KernelFunctions, KernelSetup } from './protocol.ts'

const MAX_MATCHES = 50

type Perform = (operation: string, input: object) => Promise<unknown>

interface Api {
  globals: object
  hasChildren(): boolean
  /** Settles when the children that are running now have ended. */
  children(): Promise<unknown>
  /** Settles when each child asked for so far has been started or refused. */
  started(): Promise<unknown>
}

/** The functions that cells can call. `prompt.ts` describes them to the model. */
export function globalsOf(setup: KernelSetup, host: BirpcReturn<HostFunctions, KernelFunctions>): Api {
  const { features } = setup.settings
  const ask: Perform = (operation, input) => host.perform(operation, input, currentCell.getStore()?.callId ?? null)
  const perform: Perform = (operation, input) => awaited(ask(operation, input))
  const { rlm, ...waits } = spawner(setup, ask)
  const call = (server: string, tool: string, input?: object): Promise<unknown> =>
    perform('mcp_call', { server, tool, input })
  const globals = {
    fs,
    sleep,
    require: createRequire(join(process.cwd(), 'cell')),
    sh: (command: string, options = {}) => awaited(runShell(command, { ...options, track: host.track })),
    history: { search: (pattern: string | RegExp) => search(setup.historyFile, pattern) },
    goal: { set: (goal: string) => perform('goal_set', { goal }), complete: () => perform('goal_complete', {}) },
    heartbeat: (seconds: number | null = null, prompt?: string) => perform('heartbeat', { seconds, prompt }),
    compact: () => perform('compact', {}),
    ...(setup.servers.length > 0 && { mcp: { tools: (server: string) => perform('mcp_tools', { server }), call } }),
    ...(setup.servers.includes('world') && { world: worldOf((tool, input) => call('world', tool, input)) }),
    ...(features.subagents && {
      rlm,
      send: (to: string | { id: string }, message: unknown) =>
        perform('send', { to: typeof to === 'object' ? to.id : to, message: asText(message) }),
      receive: (seconds = 20) => perform('receive', { seconds }),
      agents: () => perform('agents', {}),
    }),
    ...(features.memory && memoryOf(perform)),
  }
  return { globals, ...waits }
}

function spawner({ sessionId, lastChild }: KernelSetup, ask: Perform): Omit<Api, 'globals'> & { rlm: unknown } {
  const running = new Set<Promise<unknown>>()
  let newest: Promise<unknown> = Promise.resolve()
  let number = lastChild
  const rlm = (task: string, options = {}): object => {
    const id = `${sessionId}.${++number}`
    const start = ask('rlm', { ...options, task, number })
    // The model hears of a refusal even if it never looks at the result.
    newest = start.catch((error) => process.stdout.write(`[rlm] ${error.message}\n`))
    const handle = {
      id,
      send: (message: unknown) => ask('send', { to: id, message: asText(message) }),
      get result(): Promise<unknown> {
        const result = start.then(() => ask('result', { id }))
        const ended: Promise<unknown> = result.catch(() => {}).finally(() => running.delete(ended))
        running.add(ended)
        return result
      },
    }
    return handle
  }
  return { rlm, hasChildren: () => running.size > 0, children: () => Promise.all(running), started: () => newest }
}

function worldOf(call: (tool: string, input?: object) => Promise<unknown>): object {
  let newest: string | undefined
  const request = async (tool: string, input?: object): Promise<object> => {
    const reply = JSON.parse(String(await call(tool, input)))
    newest = (tool === 'observe' ? reply : reply.next_observation)?.decision_id ?? newest
    return reply
  }
  return {
    capabilities: () => request('capabilities'),
    observe: () => request('observe'),
    async invoke(action_name: string, args = {}, decision?: string | { decision_id: string }) {
      if (!decision && !newest) await request('observe')
      const decision_id = typeof decision === 'object' ? decision.decision_id : (decision ?? newest)
      return request('invoke', { action_name, arguments: args, decision_id })
    },
  }
}

function memoryOf(perform: Perform): object {
  const get = (kind: string, id: string): Promise<unknown> => perform('memory_get', { kind, id })
  const runSkill = async (id: string, args: unknown[]): Promise<unknown> => {
    const { content } = (await get('skill', id)) as { content: string }
    return (evaluate(`(${content}\n)`, 'skill') as (...args: unknown[]) => unknown)(...args)
  }
  return {
    memory: {
      get,
      list: (kind?: string) => perform('memory_list', { kind }),
      versions: (kind: string, id: string) => perform('memory_versions', { kind, id }),
      save: (entry: { content?: unknown }) =>
        perform(
          'memory_save',
          typeof entry?.content === 'function' ? { ...entry, content: String(entry.content) } : entry,
        ),
      remove: (kind: string, id: string, evidence: string) => perform('memory_remove', { kind, id, evidence }),
      rollback: (kind: string, id: string, version?: number) => perform('memory_rollback', { kind, id, version }),
    },
    refine: (focus?: string) => perform('refine', { focus }),
    skills: new Proxy(
      {},
      {
        get: (_, id) =>
          typeof id === 'string' && id !== 'then' ? (...args: unknown[]) => runSkill(id, args) : undefined,
      },
    ),
  }
}

function search(file: string, pattern: string | RegExp): { role: string; text: string }[] {
  const fits = (text: string): boolean =>
    typeof pattern === 'string' ? text.toLowerCase().includes(pattern.toLowerCase()) : text.search(pattern) >= 0
  const lines = fs.readFileSync(file, 'utf8').trimEnd().split('\n')
  const said = lines
    .map((line) => JSON.parse(line))
    .map(({ role, content, arguments: input }) => ({ role, text: content ?? input?.code }))
  // The newest call is the search itself.
  const searching = said.findLastIndex(({ role }) => role === 'tool_call')
  return said
    .filter(({ text }, index) => index !== searching && typeof text === 'string' && fits(text))
    .slice(-MAX_MATCHES)
}

function asText(message: unknown): string {
  return typeof message === 'string' ? message : JSON.stringify(message)
}
