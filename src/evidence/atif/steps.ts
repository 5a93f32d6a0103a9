import type { JsonObject } from '../../contracts/json.ts'
import type { Spend } from '../../contracts/record.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { asAmount, isObject } from '../../input/json.ts'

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

/** A step that later lines may still add to. */
interface HeldStep {
  step: Step
  /** About how much memory it takes. */
  bytes: number
  /** By the id of the call. */
  results?: Map<string | undefined, Result>
}

/** Turns one session's lines into steps: one for each message, and one for each turn of the model with its results. */
export class Steps {
  /** The size of the steps that are held. */
  bytes = 0
  readonly #held: HeldStep[] = []
  /** Agents do use an id again, and a result then belongs to the latest call. */
  readonly #calls = new Map<string, HeldStep>()
  /** The agent's step that more words and calls would join. */
  #turn: HeldStep | null = null
  /** Children by the call that started them, while that is not known: a child's line can come before it. */
  readonly #unlinked = new Map<string | null, string[]>()

  /** `bytes` is about how much memory the line takes. */
  add(line: Line, bytes: number): void {
    this.#place(line).bytes += bytes
    this.bytes += bytes
  }

  /** Gives up the oldest steps, until at most `bytes` are held. No later line can join them. */
  release(bytes: number): Step[] {
    let count = 0
    while (this.bytes > bytes) this.bytes -= (this.#held[count++] as HeldStep).bytes
    return this.#held.splice(0, count).map((held) => {
      if (held === this.#turn) this.#turn = null
      for (const { tool_call_id } of held.step.tool_calls ?? []) {
        if (this.#calls.get(tool_call_id) === held) this.#calls.delete(tool_call_id)
      }
      return held.step
    })
  }

  /** Points the result of the call that started a child at it. Where that call is not known, none is guessed. */
  delegate(call: string | null, child: string): void {
    const children = this.#unlinked.get(call) ?? []
    children.push(child)
    this.#unlinked.set(call, children)
    if (call !== null && this.#calls.has(call)) this.#link(call)
  }

  /** Ends the list with the children whose calls never came, and gives the steps that are still held. */
  close(): Step[] {
    for (const call of this.#unlinked.keys()) this.#link(call)
    return this.#held.map(({ step }) => step)
  }

  /** Gives the step that the line has become part of. */
  #place(line: Line): HeldStep {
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
        return this.#turn
      }
      case 'assistant':
      case 'reasoning': {
        const turn = this.#openTurn(timestamp)
        const key = line.role === 'assistant' ? 'message' : 'reasoning_content'
        turn.step[key] = joinLines(turn.step[key], line.content)
        return turn
      }
      case 'tool_call': {
        const { tool_call_id, tool_name, arguments: given } = line
        if (this.#calls.get(tool_call_id) === this.#turn) this.#turn = null
        const turn = this.#openTurn(timestamp)
        const args = isObject(given) ? given : given == null ? {} : { value: given }
        turn.step.tool_calls ??= []
        turn.step.tool_calls.push({ tool_call_id, function_name: tool_name, arguments: args })
        this.#calls.set(tool_call_id, turn)
        this.#link(tool_call_id)
        return turn
      }
      case 'tool_result': {
        const held = this.#stepOfCall(line.tool_call_id, `The result of the unknown call ${line.tool_call_id}.`)
        const result = resultIn(held, line.tool_call_id)
        result.content = joinLines(result.content, line.content)
        if (line.is_error) result.extra = { aec: { is_error: true } }
        this.#turn = null
        return held
      }
      case 'system':
      case 'user':
        return this.#push({ source: line.role, message: line.content, timestamp })
      case 'agent_message':
      case 'error': {
        const aec = { ...fields, content: undefined }
        return this.#push({
          source: line.role === 'error' ? 'system' : 'user',
          message: line.content,
          timestamp,
          extra: { aec },
        })
      }
      case 'world_action':
      case 'host_control': {
        const message = line.role === 'host_control' ? `Host control: ${line.control}` : `World action: ${line.action}`
        return this.#push({ source: 'system', message, timestamp, extra: { aec: fields } })
      }
    }
  }

  #link(call: string | null): void {
    for (const trajectory_id of this.#unlinked.get(call) ?? []) {
      const result = resultIn(this.#stepOfCall(call, 'A subagent was started by a call that is not known.'), call)
      result.subagent_trajectory_ref ??= []
      result.subagent_trajectory_ref.push({ trajectory_id })
    }
    this.#unlinked.delete(call)
  }

  #push(step: Step): HeldStep {
    const held = { step, bytes: 0 }
    this.#turn = null
    this.#held.push(held)
    return held
  }

  #openTurn(timestamp: string | undefined): HeldStep {
    this.#turn ??= this.#push({ source: 'agent', message: '', timestamp })
    return this.#turn
  }

  /** The step that made a call, or else a new system step with the message. */
  #stepOfCall(call: string | null, message: string): HeldStep {
    const known = call === null ? undefined : this.#calls.get(call)
    return known ?? this.#push({ source: 'system', message })
  }
}

/** The result of a call in a step, added if it is not there yet. A system step has no calls to refer to. */
function resultIn(held: HeldStep, call: string | null): Result {
  const source_call_id = held.step.source === 'agent' && call !== null ? call : undefined
  held.results ??= new Map()
  const known = held.results.get(source_call_id)
  if (known) return known
  const result = { source_call_id }
  held.results.set(source_call_id, result)
  held.step.observation ??= { results: [] }
  held.step.observation.results.push(result)
  return result
}

function joinLines(earlier: string | undefined, text: string): string {
  return earlier ? `${earlier}\n${text}` : text
}

/** ATIF counts cached tokens as part of the prompt; a record does not. */
export function metricsOf(spend: Spend, prefix: '' | 'total_'): JsonObject {
  const [input, read, written] = [spend.input_tokens, spend.cache_read_tokens, spend.cache_write_tokens].map(asAmount)
  return {
    [`${prefix}prompt_tokens`]: input == null ? undefined : input + (read ?? 0) + (written ?? 0),
    [`${prefix}completion_tokens`]: asAmount(spend.output_tokens) ?? undefined,
    [`${prefix}cached_tokens`]: read ?? undefined,
    [`${prefix}cost_usd`]: asAmount(spend.cost_usd) ?? undefined,
    extra: written ? { cache_creation_input_tokens: written } : undefined,
  }
}
