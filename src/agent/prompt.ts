import type { Kind } from '../contracts/refinement.ts'
import type { Entry } from './memory.ts'
import { preview } from './preview.ts'
import type { Session } from './session.ts'
import { SHELL_SECONDS } from './shell.ts'

const MAX_SAVED_CHARS = 20_000

/** One topic of the prompt: what holds with any tools, and the REPL's functions for it. */
interface Section {
  title: string
  text?: string
  api: string[]
}

/** It changes only with the goal and the saved state, so that providers can cache it. */
export function systemPrompt(session: Session): string {
  const { tree, origin, horizon, id } = session
  const { features } = tree.settings
  const sections = sectionsOf(session).flatMap(({ title, text, api }) => {
    const lines = [text ?? [], features.repl ? api.map((line) => `- ${line}`) : []].flat()
    return lines.length > 0 ? `# ${title}\n${lines.join('\n')}` : []
  })
  return [
    `You are an agent that works in ${tree.cwd}. No one will answer a question: use your tools until the task is \
done, then reply with your answer and no tool call. A skill that the task lists is a file to read before you use it.`,
    origin && `You are ${id}, a child of ${origin.parent.id}. Your last reply is the result that your parent gets.`,
    origin?.role,
    ...sections,
    features.memory && savedState(tree.memory.list()),
    horizon.goal && `# Your goal\n${horizon.goal}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}

/** The REPL's globals, as the prompt describes them. */
export function namesOf(session: Session): string[] {
  const lines = sectionsOf(session).flatMap(({ api }) => api)
  return [...new Set(lines.flatMap((line) => /^`(?:await )?([\w$]+)/.exec(line)?.[1] ?? []))]
}

function sectionsOf(session: Session): Section[] {
  const { settings, mcp } = session.tree
  const { features } = settings
  const servers = mcp.names.filter((name) => name !== 'world' || !mcp.hasWorld || !features.repl)
  return [
    features.repl ? replSection(session) : SHELL,
    features.repl && mcp.hasWorld && WORLD,
    servers.length > 0 && { ...MCP, text: `You have these servers: ${servers.join(', ')}.` },
    features.subagents && subagentSection(session),
    features.memory && memorySection(session),
    HORIZON,
  ].filter((section) => section !== false)
}

function replSection({ tree: { settings } }: Session): Section {
  return {
    title: 'The REPL',
    text: `Your one tool, \`repl\`, runs JavaScript on Node.js, with top-level await, import and require. Top-level variables \
last across calls and compactions, and may be declared again. You see what a cell prints and the value of its last \
expression, up to ${settings.preview_chars} characters. Keep large data in variables, and print only what you need. A cell \
that blocks for ${settings.cell_timeout} s is stopped, so run long commands with sh().`,
    api: [
      `\`await sh(command, { timeout, cwd })\` runs bash and gives { code, stdout, stderr }. The timeout is in seconds (default ${SHELL_SECONDS}).`,
      '`fs` is node:fs, as in fs.readFileSync(path, "utf8") and fs.writeFileSync(path, text).',
      '`await sleep(ms)` waits.',
      '`$out[n]` is the whole output of cell n, counted from 1.',
      '`_` is the last value.',
      '`history.search(text or RegExp)` gives the last 50 matching { role, text } of this conversation, from before any compaction too.',
    ],
  }
}

const SHELL: Section = {
  title: 'The shell',
  text: 'The tool `shell` runs one bash command. Nothing lasts from one command to the next but files. Long output is cut.',
  api: [],
}

const WORLD: Section = {
  title: 'The world',
  api: [
    '`await world.capabilities()` gives { actions }, each with its name, description and input_schema.',
    '`await world.observe()` gives { decision_id, view }.',
    '`await world.invoke(action, args, decision_id)` takes one action, and gives { status, task_receipt, next_observation, terminated, reason }. The decision_id defaults to the newest that this REPL has seen.',
  ],
}

const MCP: Section = {
  title: 'MCP',
  api: [
    "`await mcp.tools(server)` lists a server's tools.",
    "`await mcp.call(server, tool, args)` gives the tool's text.",
  ],
}

function subagentSection({ tree: { settings }, depth }: Session): Section {
  const room = settings.max_depth - depth
  const delegation = `You can delegate to child agents: ${settings.max_children} at once, and ${room} level(s) deep. A child \
has its own context and tools, shares your files, and knows only the task that you give it. Keep working while it runs, or \
end your turn: a result wakes you, and you are not finished until your children are.`
  const spec = settings.features.memory ? ', spec' : ''
  const spawn = `\`rlm(task, { name${spec} })\` starts a child, and at once gives a handle { id, result, send(text) }. \
\`await handle.result\` is the child's last reply; a result that no running cell awaits comes to you as a message.`
  return {
    title: 'Subagents',
    text: `${room > 0 ? delegation : 'You are at the depth limit, and can start no child.'} Messages from other agents reach you between calls.`,
    api: [
      ...(room > 0 ? [spawn] : []),
      '`await send(to, text)` writes to "parent", or to a child or sibling by id or name.',
      '`await receive(seconds)` takes the next { from, kind, text } from your queue, or null after that long (default 20).',
      '`await agents()` lists your parent, siblings and children.',
    ],
  }
}

function memorySection({ tree: { memory } }: Session): Section {
  const writing = [
    '`await memory.save({ kind, id, title, content, evidence })` adds a version, and gives its number.',
    '`await memory.remove(kind, id, evidence)` removes an entry.',
    '`await memory.rollback(kind, id, version)` goes back to a version; by default, the one before.',
    '`await refine(focus)` has your trajectory reviewed, saves its lessons, and lists the changes.',
  ]
  const rule = memory.frozen
    ? 'It is read-only now.'
    : "Save what would help on other tasks, with the evidence for it: methods, never one task's answers or paths."
  return {
    title: 'Memory',
    text: `You have versioned state on disk, of four kinds: prompt (a standing instruction), memory (a fact), skill (the \
source of one self-contained JavaScript function) and subagent (a role for a child, named as its spec). ${rule}`,
    api: [
      '`await memory.list(kind)`, `await memory.get(kind, id)` and `await memory.versions(kind, id)` read it.',
      '`await skills[id](...args)` runs a saved skill.',
      ...(memory.frozen ? [] : writing),
    ],
  }
}

const HORIZON: Section = {
  title: 'Long tasks',
  api: [
    '`await goal.set(text)` keeps a goal in this prompt until `await goal.complete()`.',
    '`await heartbeat(seconds, prompt)` wakes you that long after each turn that you end, up to 300 s. `await heartbeat(null)` stops it, so that you can finish.',
    '`await compact()` replaces this conversation with a summary after the cell. That also happens when it grows long.',
  ],
}

function savedState(entries: Entry[]): string | null {
  const whole: Kind[] = ['prompt', 'memory']
  const lines = entries.map(
    ({ kind, id, title, content }) => `- ${kind} "${id}": ${title}${whole.includes(kind) ? `\n  ${content}` : ''}`,
  )
  return lines.length > 0 ? `# Saved state\n${preview(lines.join('\n'), MAX_SAVED_CHARS, 'list it to see all')}` : null
}
