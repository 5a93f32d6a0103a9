import type { JsonObject } from '../../contracts/json.ts'
import type { Difference, RequestPart } from '../../contracts/replay.ts'
import { asObject, asObjects, asText, isObject } from '../../input/json.ts'
import { CONVERSATION } from './fingerprint.ts'
import { joinParts, sharedStart } from './stored-requests.ts'

const CONTEXT = 60
const MAX_EXCERPT = 400
const MAX_NAME = 80
const SYSTEM = ['system', 'instructions', 'systemInstruction', 'system_instruction']

type Step = string | number
type Found = Omit<Difference, 'call'>

/** The place among the old requests of the one that is most like the new, or -1. Of equals, the first. */
export function nearest(olds: RequestPart[][], fresh: RequestPart[]): number {
  const texts = new Set(fresh.map(([, json]) => json))
  const distances = olds.map((old) => {
    const shared = old.filter(([, json]) => texts.has(json)).length
    return Math.abs(old.length - fresh.length) + Math.max(old.length, fresh.length) - shared
  })
  return distances.indexOf(distances.reduce((least, distance) => Math.min(least, distance), Infinity))
}

/** Says in words where two requests first differ. */
export function firstDifference(oldParts: RequestPart[], newParts: RequestPart[]): Found {
  const [old, fresh] = [joinParts(oldParts), joinParts(newParts)]
  const rank = (name: string): number => (name === ':model' ? 0 : CONVERSATION.includes(name) ? 2 : 1)
  const names = [...new Set([...Object.keys(fresh), ...Object.keys(old)])].sort((a, b) => rank(a) - rank(b))
  const name = names.find((name) => !isSame(old[name], fresh[name]))
  if (name === undefined) return { where: 'which masked values are equal', before: null, after: null }
  const path: Step[] = [name]
  let [before, after] = [old[name], fresh[name]]
  for (let step = firstStep(before, after); step !== undefined; step = firstStep(before, after)) {
    path.push(step)
    ;[before, after] = differingAt(before, after, step)
  }
  return { where: describe(path, after === undefined ? old : fresh, old, fresh), ...excerpts(before, after) }
}

function firstStep(a: unknown, b: unknown): Step | undefined {
  if (Array.isArray(a) && Array.isArray(b))
    return [...(a.length > b.length ? a : b).keys()].find((index) => !isSame(a[index], b[index]))
  if (!isObject(a) || !isObject(b)) return undefined
  return Object.keys({ ...b, ...a }).find((key) => !isSame(a[key], b[key]))
}

/** An item that was put into a list, or taken out of it, has no counterpart: its neighbour has only moved. */
function differingAt(a: unknown, b: unknown, step: Step): [before: unknown, after: unknown] {
  const [before, after] = [at(a, [step]), at(b, [step])]
  if (!Array.isArray(a) || !Array.isArray(b)) return [before, after]
  const next = Number(step) + 1
  if (b.length > a.length && isSame(before, b[next])) return [undefined, after]
  if (a.length > b.length && isSame(after, a[next])) return [before, undefined]
  return [before, after]
}

function describe(path: Step[], request: JsonObject, old: JsonObject, fresh: JsonObject): string {
  const name = String(path[0])
  if (name === ':model') return 'the model'
  if (name === ':path') return 'the endpoint'
  if (name.startsWith(':header ')) return `the header ${quoted(name.slice(':header '.length))}`
  if (SYSTEM.includes(name)) return 'the system prompt'
  const along = path.map((_, index) => asObject(at(request, path.slice(0, index + 1))))
  if (name === 'tools') {
    const tool = along.map((item) => asText(item.name)).find(Boolean)
    if (!tool || !isSame(toolNames(old), toolNames(fresh))) return 'the list of tools'
    const field = path[along.findIndex((item) => item.name === tool) + 1]
    return `the ${field === 'description' ? 'description' : 'parameters'} of the tool ${quoted(tool)}`
  }
  if (!CONVERSATION.includes(name))
    return `the parameter ${quoted(path.filter((step) => typeof step === 'string').join('.'))}`
  const [, message = {}] = along
  if (message.role === 'system' || message.role === 'developer') return 'the system prompt'
  for (const item of along) {
    const id = item.tool_use_id ?? item.tool_call_id ?? (item.output === undefined ? undefined : item.call_id)
    const tool =
      asText(asObject(item.functionResponse).name) ?? (id === undefined ? null : toolCalled(request[name], id))
    if (tool !== null) return tool ? `the result of the tool ${quoted(tool)}` : "a tool's result"
  }
  if (message.role !== undefined && message.role !== 'user') return "the model's earlier reply, as it is sent back"
  const earlier = asObjects(request[name]).slice(0, Number(path[1]))
  return earlier.some(({ role }) => role === 'assistant' || role === 'model')
    ? 'a later user message'
    : 'the first user message'
}

function toolNames({ tools }: JsonObject): unknown[] {
  return asObjects(tools)
    .flatMap((tool) => (tool.functionDeclarations ? asObjects(tool.functionDeclarations) : [tool]))
    .map((tool) => tool.name ?? asObject(tool.function).name ?? tool.type)
}

/** Empty if no call has that id. */
function toolCalled(conversation: unknown, id: unknown): string {
  const calls = asObjects(conversation).flatMap((item) => [
    item,
    ...asObjects(item.content),
    ...asObjects(item.tool_calls),
  ])
  const names = calls
    .filter((call) => call.id === id || call.call_id === id)
    .map((call) => call.name ?? asObject(call.function).name)
  return asText(names.findLast(Boolean)) ?? ''
}

/** The stretch that differs, with some text on either side. */
function excerpts(before: unknown, after: unknown): Pick<Found, 'before' | 'after'> {
  const [a, b] = [before, after].map((value) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? null)))
  const start = sharedStart(a ?? '', b ?? '')
  const [tailA = [], tailB = []] = [a, b].map((text) => (text ?? '').slice(start).split('').reverse())
  const sharedEnd = sharedStart(tailA, tailB)
  const cut = (text: string | null = null): string | null => {
    if (text === null) return null
    const from = Math.max(0, start - CONTEXT)
    const to = Math.min(text.length - sharedEnd + CONTEXT, from + MAX_EXCERPT)
    return `${from > 0 ? '…' : ''}${text.slice(from, to)}${to < text.length ? '…' : ''}`
  }
  return { before: cut(a), after: cut(b) }
}

function at(value: unknown, path: Step[]): unknown {
  return path.reduce((inner, step) => (inner as Record<Step, unknown> | undefined)?.[step], value)
}

function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b)
}

function quoted(name: string): string {
  return JSON.stringify(name.slice(0, MAX_NAME))
}
