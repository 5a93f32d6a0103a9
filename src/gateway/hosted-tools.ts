import type { JsonObject } from '../contracts/json.ts'
import { asObject, asObjects } from '../input/json.ts'
import type { Format } from './usage.ts'

/** Tools that the agent runs itself. Every other counts as hosted, so that one which a provider adds later is refused. */
const CLIENT_TOOLS = [
  ...['function', 'function_declarations', 'custom', 'namespace'],
  ...['bash', 'text_editor', 'memory', 'computer', 'computer_use', 'local_shell', 'apply_patch'],
  ...['computer_toolset', 'browser_toolset', 'wait'],
]
/** Fields beside `tools` that set the provider to work, or that bring in settings stored with it. */
const FIELDS = { web_search_options: 'web_search', mcp_servers: 'mcp', prompt: 'prompt', preset: 'preset' }

/** The names of the tools that a request asks the provider to run. */
export function hostedToolsIn(body: JsonObject, format: Format): string[] {
  const tools = asObjects([body.tools].flat())
  const declared =
    format === 'gemini'
      ? tools.flatMap((tool) => Object.keys(tool).filter((key) => tool[key] !== null))
      : tools.filter((tool) => !runsLocally(tool)).map(({ type }) => String(type ?? 'custom'))
  const plugins = asObjects(body.plugins).flatMap(({ id, enabled }) => (enabled === false ? [] : String(id)))
  const fields = Object.entries(FIELDS).flatMap(([field, name]) => ([body[field] ?? []].flat().length > 0 ? name : []))
  return [...declared, ...plugins, ...fields].map(toolName).filter((name) => !CLIENT_TOOLS.includes(name))
}

/** One name for a tool's spellings and versions, and for each provider's web search. */
export function toolName(type: string): string {
  const name = type
    .slice(0, 100)
    .replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
    .replace(/^openrouter:|(_preview)?(_[\d_]+)?$/g, '')
  if (['web', 'google_search', 'google_search_retrieval'].includes(name)) return 'web_search'
  return name === 'mcp_toolset' ? 'mcp' : name
}

/** These two can run on either side. */
function runsLocally({ type, environment, execution }: JsonObject): boolean {
  if (type === 'shell') return (asObject(environment).type ?? 'local') === 'local'
  return type === 'tool_search' && execution === 'client'
}
