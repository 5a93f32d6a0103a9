import type { JsonObject } from '../../contracts/json.ts'
import type { Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { isObject } from '../../input/json.ts'

/** An ATIF step, before it is numbered. */
export interface Step {
  source: 'system' | 'user' | 'agent'
  message: string
  timestamp?: string
  model_name?: string
  reasoning_content?: string
  llm_call_count?: number
  metrics?: JsonObject
  tool_calls?: { tool_call_id: string; function_name: string; arguments: JsonObject }[]
  observation?: { results: Result[] }
  extra?: JsonObject
}

interface Result {
  source_call_id?: string
  content?: string
  subagent_trajectory_ref?: { trajectory_id: string }[]
  extra?: JsonObject
}

type Line = Exclude<TrajectoryEntry, { role: 'session' }>

/** Turns one session's lines into steps: one for each message, and one for each turn of the model with its results. */
export class Steps {
  readonly list: Step[] = []
  /** Agents do use an id again, and a result then belongs to the latest call. */
  readonly #calls = new Map<string, Step>()
  /** The agent's step that more words and calls would join. */
  #turn: Step | null = null
  /** Children by the call that started them, while that is not known: a child's line can come before it. */
  readonly #unlinked = new Map<string | null, string[]>()

  add(line: Line): void {
    const { session_id: _, timestamp, ...fields } = line
    switch (line.role) {
      case 'model_response': {
        const { model, usage, stop_reason } = line
        this.#turn = this.#push({
          source: 'agent',
          message: '',
          timestamp,
          model_name: model ?? undefined,
          llm_call_count: usage?.model_calls || undefined,
          metrics: usage ? metricsOf(usage, '') : undefined,
          extra: stop_reason ? { aec: { stop_reason } } : undefined,
        })
        break
      }
      case 'assistant':
      case 'reasoning': {
        const turn = this.#openTurn(timestamp)
        const key = line.role === 'assistant' ? 'message' : 'reasoning_content'
        turn[key] = turn[key] ? `${turn[key]}\n${line.content}` : line.content
        break
      }
      case 'tool_call': {
        const { tool_call_id, tool_name, arguments: given } = line
        if (this.#calls.get(tool_call_id) === this.#turn) this.#turn = null
        const turn = this.#openTurn(timestamp)
        const args = isObject(given) ? given : given == null ? {} : { value: given }
        turn.tool_calls ??= []
        turn.tool_calls.push({ tool_call_id, function_name: tool_name, arguments: args })
        this.#calls.set(tool_call_id, turn)
        this.#link(tool_call_id)
        break
      }
      case 'tool_result': {
        const result = this.#resultOf(line.tool_call_id, `The result of the unknown call ${line.tool_call_id}.`)
        result.content = result.content ? `${result.content}\n${line.content}` : line.content
        if (line.is_error) result.extra = { aec: { is_error: true } }
        this.#turn = null
        break
      }
      case 'system':
      case 'user':
        this.#push({ source: line.role, message: line.content, timestamp })
        break
      case 'agent_message':
      case 'error': {
        const aec = { ...fields, content: undefined }
        this.#push({
          source: line.role === 'error' ? 'system' : 'user',
          message: line.content,
          timestamp,
          extra: { aec },
        })
        break
      }
      case 'world_action':
      case 'host_control': {
        const message = line.role === 'host_control' ? `Host control: ${line.control}` : `World action: ${line.action}`
        this.#push({ source: 'system', message, timestamp, extra: { aec: fields } })
        break
      }
      default:
        throw new Error(`unknown role ${JSON.stringify(fields.role)}`)
    }
  }

  /** Points the result of the call that started a child at it. Where that call is not known, none is guessed. */
  delegate(call: string | null, child: string): void {
    this.#unlinked.set(call, [...(this.#unlinked.get(call) ?? []), child])
    if (call !== null && this.#calls.has(call)) this.#link(call)
  }

  /** Ends the list with the children whose calls never came. */
  close(): void {
    for (const call of this.#unlinked.keys()) this.#link(call)
  }

  #link(call: string | null): void {
    for (const trajectory_id of this.#unlinked.get(call) ?? []) {
      const result = this.#resultOf(call, 'A subagent was started by a call that is not known.')
      result.subagent_trajectory_ref ??= []
      result.subagent_trajectory_ref.push({ trajectory_id })
    }
    this.#unlinked.delete(call)
  }

  #push(step: Step): Step {
    this.#turn = null
    this.list.push(step)
    return step
  }

  #openTurn(timestamp: string | undefined): Step {
    this.#turn ??= this.#push({ source: 'agent', message: '', timestamp })
    return this.#turn
  }

  #resultOf(call: string | null, orElse: string): Result {
    const known = call === null ? undefined : this.#calls.get(call)
    const source_call_id = (known && call) ?? undefined
    const step = known ?? this.#push({ source: 'system', message: orElse })
    step.observation ??= { results: [] }
    const { results } = step.observation
    const result = results.find((other) => other.source_call_id === source_call_id) ?? { source_call_id }
    if (!results.includes(result)) results.push(result)
    return result
  }
}

/** ATIF counts cached tokens as part of the prompt; a record does not. */
export function metricsOf(spend: Spend, prefix: '' | 'total_'): JsonObject {
  const { input_tokens: input, cache_read_tokens: read, cache_write_tokens: written } = spend
  return {
    [`${prefix}prompt_tokens`]: input === null ? undefined : input + (read ?? 0) + (written ?? 0),
    [`${prefix}completion_tokens`]: spend.output_tokens ?? undefined,
    [`${prefix}cached_tokens`]: read ?? undefined,
    [`${prefix}cost_usd`]: spend.cost_usd ?? undefined,
    extra: written ? { cache_creation_input_tokens: written } : undefined,
  }
}
