import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import type { JsonObject } from '../contracts/json.ts'
import { messageOf } from '../input/errors.ts'
import type { Cause } from './memory.ts'
import { entryKey, evidence, refine } from './refine.ts'
import type { Session } from './session.ts'

const MAX_WAIT_SECONDS = 300

/** Something that the agent's process does for the model: for a function of the REPL or, with no REPL, as a tool. */
export interface Operation {
  input: z.ZodObject
  /** Without one, it is never a tool. */
  description?: string
  run(input: unknown, session: Session, callId: string | null): unknown
}

const text = z.string().min(1)
const wait = z.number().min(0).max(MAX_WAIT_SECONDS)
const change = { ...entryKey, evidence }

const spawning = {
  rlm: define(
    'Start a child agent on a task. It gives the id at once; the result comes to you as a message.',
    { task: text, name: text.optional(), spec: text.optional(), number: z.int().optional() },
    ({ task, name, spec, number }, { family, tree }, callId) => {
      if (spec && !tree.settings.features.memory) throw new Error('there are no subagent specs')
      const role = spec && tree.memory.get({ kind: 'subagent', id: spec }).content
      return family.spawn(task, { callId, name, role }, number)
    },
  ),
  result: define(null, { id: text }, ({ id }, { family }, callId) => family.result(id, callId)),
}

const messaging = {
  send: define(
    'Send a message to "parent", or to a child or sibling by id or name.',
    { to: text, message: text },
    ({ to, message }, { family }) => family.send(to, message),
  ),
  receive: define(null, { seconds: wait }, async ({ seconds }, session, callId) => {
    const { inbox, signal } = session
    const deadline = Date.now() + seconds * 1000
    const take = (): object | undefined => inbox.take(({ from }) => from !== null, 1)[0]
    // A cell that has ended must not take what the model is waiting for.
    while (session.callId === callId) {
      const message = take()
      if (message || !(await inbox.arrival(signal, (deadline - Date.now()) / 1000))) return message ?? null
    }
    return null
  }),
  agents: define('List your parent, siblings and children.', {}, (_, { family }) =>
    family
      .relatives()
      .map(({ session, relation, running }) => ({ id: session.id, name: session.origin?.name, relation, running })),
  ),
}

const reading = {
  memory_list: define('List the saved entries.', { kind: entryKey.kind.optional() }, ({ kind }, { tree }) =>
    tree.memory.list(kind),
  ),
  memory_get: define('Give one entry.', entryKey, (key, { tree }) => tree.memory.get(key)),
  memory_versions: define('List the versions of an entry.', entryKey, (key, { tree }) => tree.memory.versions(key)),
}

const writing = {
  memory_save: define(
    'Save a new version of an entry, with the evidence for it.',
    { ...change, title: text.optional(), content: text },
    ({ evidence, ...entry }, session, callId) => session.tree.memory.save(entry, causeOf(evidence, session, callId)),
  ),
  memory_remove: define('Remove an entry.', change, ({ evidence, ...key }, session, callId) =>
    session.tree.memory.remove(key, causeOf(evidence, session, callId)),
  ),
  memory_rollback: define(
    'Go back to a version of an entry; by default, the one before.',
    { ...entryKey, version: z.int().optional() },
    ({ version, ...key }, session, callId) =>
      session.tree.memory.rollback(key, version, causeOf('a rollback', session, callId)),
  ),
  refine: define(
    'Have your trajectory reviewed, and its lessons saved.',
    { focus: z.string().optional() },
    ({ focus = '' }, session, callId) => refine(session, callId, focus),
  ),
}

const calling = {
  mcp_tools: define("List an MCP server's tools.", { server: text }, ({ server }, { tree }) => tree.mcp.tools(server)),
  mcp_call: define(
    "Call an MCP server's tool.",
    { server: text, tool: text, input: z.looseObject({}).optional() },
    ({ server, tool, input = {} }, session) => callServer(session, server, tool, input),
  ),
}

const finishing = {
  goal_complete: define('Mark your goal as met.', {}, (_, { horizon }) => {
    horizon.goal = null
  }),
}

const steering = {
  goal_set: define(null, { goal: text }, ({ goal }, { horizon }) => {
    horizon.goal = goal
  }),
  heartbeat: define(null, { seconds: wait.nullable(), prompt: text.optional() }, ({ seconds, prompt }, { horizon }) => {
    horizon.heartbeat = seconds ? { seconds, prompt } : null
  }),
  compact: define(null, {}, (_, { context }) => {
    context.compactionAsked = true
  }),
}

/** What the features leave on. A REPL at a limit keeps its functions, which then say why they refuse. */
export function operationsOf({ tree, depth, origin }: Session): Record<string, Operation> {
  const { features, max_depth, goal, autonomous } = tree.settings
  return {
    ...steering,
    ...((features.repl || (!origin && (goal || autonomous))) && finishing),
    ...(features.subagents && (features.repl || depth < max_depth) && spawning),
    ...(features.subagents && messaging),
    ...(features.memory && reading),
    ...(features.memory && (features.repl || !tree.memory.frozen) && writing),
    ...(tree.mcp.names.length > 0 && calling),
  }
}

export function define<Shape extends z.ZodRawShape>(
  description: string | null,
  shape: Shape,
  run: (input: z.infer<z.ZodObject<Shape>>, session: Session, callId: string | null) => unknown,
): Operation {
  const input = z.object(shape)
  return {
    input,
    description: description ?? undefined,
    run(given, session, callId) {
      const { data, error } = input.safeParse(given)
      if (error) throw new Error(`wrong arguments:\n${z.prettifyError(error)}`)
      return run(data, session, callId)
    },
  }
}

/** The trajectory gets it as a call of its own, by the name that other agents give it. A world keeps its own account. */
async function callServer(session: Session, server: string, tool: string, input: JsonObject): Promise<string> {
  const { mcp } = session.tree
  if (server === 'world' && mcp.hasWorld) return mcp.call(server, tool, input)
  const tool_call_id = `mcp-${randomUUID()}`
  session.record({ role: 'tool_call', tool_call_id, tool_name: `mcp__${server}__${tool}`, arguments: input })
  try {
    const content = await mcp.call(server, tool, input)
    session.record({ role: 'tool_result', tool_call_id, content, is_error: false })
    return content
  } catch (error) {
    session.record({ role: 'tool_result', tool_call_id, content: messageOf(error), is_error: true })
    throw error
  }
}

function causeOf(evidence: string, { id }: Session, callId: string | null): Cause {
  return { evidence, session_id: id, tool_call_id: callId }
}
