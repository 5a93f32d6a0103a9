import type { AgentConfig } from '../contracts/agent-schema.ts'
import type { Fault } from '../contracts/faults.ts'
import { digestOf } from '../files/digest.ts'
import type { KeyPath } from '../input/validate.ts'
import type { Declaration } from './declaration.ts'

const MAX_AGENTS = 256
const MAX_NAME_LENGTH = 80

/** One value of one list in a matrix. */
interface Choice {
  /** The key that it sets in the agent. */
  target: ['model' | 'thinking'] | ['options', string]
  /** Where it is written in the matrix. */
  source: KeyPath
  value: unknown
  /** Its part of the agent's name. */
  label: string
}

/** Replaces each agent that has a `matrix` with one for each combination. Faults in those lead back to the matrix. */
export function expandMatrices(declaration: Declaration, faults: Fault[]): Declaration {
  const { config, locate } = declaration
  const declared = Object.entries(config.agents ?? {})
  if (!declared.some(([, { matrix }]) => matrix)) return declaration
  const agents = new Map<string, AgentConfig>()
  const origins = new Map<unknown, { name: string; choices: Choice[] }>()
  for (const [name, { matrix, ...agent }] of declared) {
    const fault = (path: KeyPath, message: string): void =>
      void faults.push({ ...locate(['agents', name, ...path], true), message })
    for (const choices of combinationsOf(listsOf(matrix), agent, fault)) {
      const own = nameOf(name, choices)
      if (agents.has(own)) fault([], `a matrix makes a second agent named "${own}". Rename one of the two.`)
      agents.set(own, choices.reduce(withChoice, agent))
      origins.set(own, { name, choices })
    }
  }
  const asWritten = (path: KeyPath): KeyPath => {
    const origin = path[0] === 'agents' ? origins.get(path[1]) : undefined
    if (!origin) return path
    const rest = path.slice(2)
    const choice = origin.choices.find(({ target }) => target.every((key, index) => key === rest[index]))
    return ['agents', origin.name, ...(choice ? ['matrix', ...choice.source] : rest)]
  }
  return {
    ...declaration,
    config: { ...config, agents: Object.fromEntries(agents) },
    locate: (path, atKey) => locate(asWritten(path), atKey),
  }
}

/** In a fixed order, so that the order of a matrix's keys changes no agent's name. */
function listsOf(matrix: AgentConfig['matrix'] = {}): Choice[][] {
  const { model = [], thinking = [], options = {}, ...others } = matrix
  const optionLists = [
    ...Object.entries(options).map(([key, values]) => ({ key, values, at: ['options', key] })),
    ...Object.entries(others as Record<string, unknown[]>).map(([key, values]) => ({ key, values, at: [key] })),
  ].sort((a, b) => (a.key < b.key ? -1 : 1))
  const idOf = (name: string): string => name.slice(name.indexOf('/') + 1)
  const modelLabel = (name: string): string =>
    model.filter((other) => idOf(other) === idOf(name)).length > 1 ? name : idOf(name)
  const list = <Value>(
    values: Value[],
    target: Choice['target'],
    at: KeyPath,
    label: (value: Value) => string,
  ): Choice[] => values.flatMap((value, index) => ({ target, source: [...at, index], value, label: label(value) }))
  return [
    list(model, ['model'], ['model'], modelLabel),
    list(thinking, ['thinking'], ['thinking'], String),
    ...optionLists.map(({ key, values, at }) =>
      list(values, ['options', key], at, (value) => `${key}-${JSON.stringify(value)}`),
    ),
  ].filter((choices) => choices.length > 0)
}

function combinationsOf(
  lists: Choice[][],
  agent: AgentConfig,
  fault: (path: KeyPath, message: string) => void,
): Choice[][] {
  for (const [first] of lists) {
    const [key, option] = (first as Choice).target
    const own = option === undefined ? agent[key] : agent.options?.[option]
    if (own !== undefined)
      fault(option === undefined ? [key] : [key, option], `"${option ?? key}" is in "matrix" too. Keep one of the two.`)
  }
  const count = lists.reduce((product, { length }) => product * length, 1)
  if (count <= MAX_AGENTS)
    return lists.reduce<Choice[][]>(
      (made, list) => made.flatMap((some) => list.map((choice) => [...some, choice])),
      [[]],
    )
  fault(['matrix'], `the matrix makes ${count} agents; the limit is ${MAX_AGENTS}`)
  return []
}

function withChoice(agent: AgentConfig, { target: [key, option], value }: Choice): AgentConfig {
  return { ...agent, [key]: option === undefined ? value : { ...agent.options, [option]: value } }
}

function nameOf(base: string, choices: Choice[]): string {
  const parts = choices.map(({ label }) => label.match(/[\p{L}\p{N}_.+@]+|(?<=-)-(?=\d)/gu)?.join('-'))
  const name = [base, ...parts].join('-')
  if (name.length <= MAX_NAME_LENGTH) return name
  return `${name.slice(0, MAX_NAME_LENGTH - 9).replace(/\p{Cs}$/u, '')}-${digestOf(name).slice(-8)}`
}
