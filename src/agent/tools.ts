import type { ToolResultPart, ToolSet } from 'ai'
import { z } from 'zod'
import { messageOf } from '../input/errors.ts'
import type { Reply } from './model/call.ts'
import { define, type Operation, operationsOf } from './operations.ts'
import { preview } from './preview.ts'
import { namesOf } from './prompt.ts'
import type { Session } from './session.ts'
import { describeShell, runShell, SHELL_SECONDS } from './shell.ts'

const shell = define(
  `Run a bash command in the working directory. Each starts afresh, and is killed after "timeout" seconds (default ${SHELL_SECONDS}).`,
  { command: z.string(), timeout: z.number().positive().max(86_400).optional() },
  async ({ command, timeout }, { tree, signal }) => {
    const result = await runShell(command, { cwd: tree.cwd, timeout, signal })
    if (result.code !== 0) throw new Error(describeShell(result))
    return describeShell(result)
  },
)

export function toolsOf(session: Session): ToolSet {
  const tools = Object.entries(offered(session)).map(([name, { description, input }]) => {
    // Only a REPL numbers its own children.
    return [name, { description, inputSchema: name === 'rlm' ? input.omit({ number: true }) : input }]
  })
  return Object.fromEntries(tools)
}

/** Runs a reply's calls in order. Each gets a result, even after a cancellation, so that the conversation can go on. */
export async function runTools(session: Session, calls: Reply['toolCalls']): Promise<ToolResultPart[]> {
  const results: ToolResultPart[] = []
  for (const { toolCallId, toolName, input } of calls) {
    session.record({ role: 'tool_call', tool_call_id: toolCallId, tool_name: toolName, arguments: input })
    session.callId = toolCallId
    const { text, failed } = await runTool(session, toolName, input)
    session.callId = null
    session.record({ role: 'tool_result', tool_call_id: toolCallId, content: text, is_error: failed })
    results.push({
      type: 'tool-result',
      toolCallId,
      toolName,
      output: { type: failed ? 'error-text' : 'text', value: text },
    })
  }
  return results
}

async function runTool(session: Session, name: string, input: unknown): Promise<{ text: string; failed: boolean }> {
  const tools = offered(session)
  const { features, preview_chars } = session.tree.settings
  // A REPL makes its own preview, since it keeps the whole.
  const shown = (text: string): string => (features.repl ? text : preview(text, preview_chars))
  try {
    session.signal.throwIfAborted()
    if (!Object.hasOwn(tools, name))
      throw new Error(`there is no tool "${name}". You have: ${Object.keys(tools).join(', ')}.`)
    if (typeof input === 'string') throw new Error('the arguments are not JSON. A reply that is too long is cut off.')
    const value = (await tools[name]?.run(input, session, session.callId)) ?? 'Done.'
    return { text: shown(typeof value === 'string' ? value : JSON.stringify(value)), failed: false }
  } catch (error) {
    return { text: shown(messageOf(error)), failed: true }
  }
}

/** With no REPL the other features stay on as tools, so that each switch takes away one thing. */
function offered(session: Session): Record<string, Operation> {
  if (!session.tree.settings.features.repl) {
    const tools = Object.entries(operationsOf(session)).filter(([, { description }]) => description)
    return { shell, ...Object.fromEntries(tools) }
  }
  const description = `Run JavaScript in your persistent REPL, with top-level await. You see what it prints and its last \
value. It has these globals: ${namesOf(session).join(', ')}.`
  return { repl: define(description, { code: z.string() }, ({ code }, { repl }, callId) => repl.run(code, callId)) }
}
