import type { JsonObject } from '../contracts/json.ts'
import type { ActionCall, ControlCall, RefusalCode, StepOutcome, World, WorldAction } from '../contracts/world.ts'
import { messageOf } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { suggest, violations } from '../input/validate.ts'
import { NO_ARGUMENTS } from './schemas.ts'

const MAX_MESSAGE_LENGTH = 600
const MAX_FAULTS = 5

export type Call = ActionCall | ControlCall

/** What the world said to one call. */
export interface Answer {
  accepted: boolean
  code: string
  message: string
  result?: JsonObject
}

/** A call that changed the state. */
export interface Move {
  call: Call
  answer: Answer
}

/** A defect in a world's own code, which is never the actor's doing. */
export class WorldFault extends Error {
  override readonly name = 'WorldFault'
  /** True if the code returned something malformed, false if it threw. */
  readonly malformed: boolean

  constructor(message: string, malformed = false) {
    super(message)
    this.malformed = malformed
  }
}

/** One pass through a world. Trials, replays and play by hand all take their steps here. */
export class Play {
  readonly world: World
  readonly profile: unknown
  readonly moves: Move[] = []
  state: unknown
  /** The view that the present session keeps, after a step that only the next session may see. */
  heldView: JsonObject | null = null

  constructor(world: World, profile: unknown) {
    this.world = world
    this.profile = freeze(profile)
    this.state = freeze(this.guard('init', () => world.init(profile)))
  }

  get termination(): string | null {
    const reason = this.guard('terminated', () => this.world.terminated(this.state)) || null
    if (reason !== null && typeof reason !== 'string') throw this.malformed('terminated', 'the reason as text, or null')
    return reason
  }

  get instruction(): string {
    const { instruction } = this.world
    const text =
      typeof instruction === 'string' ? instruction : this.guard('instruction', () => instruction(this.state))
    if (typeof text !== 'string') throw this.malformed('instruction', 'text')
    return text
  }

  observe(): JsonObject {
    const view = this.guard('observe', () => this.world.observe(this.state))
    if (!isObject(view)) throw this.malformed('observe', 'an object')
    return view
  }

  /** The refusal of a call whose name or arguments are wrong, whatever the state. */
  checkCall(call: Call): Answer | null {
    const { name, table } = this.lookUp(call)
    const action = Object.hasOwn(table, name) ? table[name] : undefined
    if (!action) {
      const message = `There is no "${name.slice(0, 80)}".${suggest(name.slice(0, 80), Object.keys(table))}`
      return this.refuse('unknown-actor-action', call, message)
    }
    const faults = argumentFaults(action.schema ?? NO_ARGUMENTS, call.arguments === undefined ? {} : call.arguments)
    if (faults.length === 0) return null
    const message = `The arguments do not fit the schema: ${faults.join('; ')}`
    return this.refuse('actor-action-arguments', call, message.slice(0, MAX_MESSAGE_LENGTH))
  }

  step(call: Call): Answer {
    return this.checkCall(call) ?? this.take(call)
  }

  /** The step of a call that `checkCall` has passed. */
  take(call: Call): Answer {
    const refusal = this.termination && this.refuse('world-finished', call, 'The world has ended.')
    if (refusal) return refusal
    const { name, table } = this.lookUp(call)
    const args = freeze(call.arguments ?? {})
    const outcome = this.guard(name, () => (table[name] as WorldAction<unknown>).step(this.state, args))
    const answer = this.read(name, outcome)
    if (outcome.state === undefined) return answer
    if ('endsSession' in outcome && outcome.endsSession) this.heldView = this.observe()
    this.state = freeze(outcome.state, this.state)
    this.moves.push({ call, answer })
    return answer
  }

  /** Closes the present session: applies the control that is due, if any, and says whether another session follows. */
  endSession(): { control: (Move & { call: ControlCall }) | null; continues: boolean } {
    const call = this.termination ? null : this.guard('dueControl', () => this.world.dueControl?.(this.state))
    const control = call ? { call, answer: this.step(call) } : null
    if (control && !control.answer.accepted) {
      throw new WorldFault(`${this.world.name}: "dueControl" gave a control that is refused: ${control.answer.message}`)
    }
    const continues = !this.termination && (control !== null || this.heldView !== null)
    this.heldView = null
    return { control, continues }
  }

  /** Runs a world's own code, and names it if it throws or is asynchronous. */
  guard<Value>(name: string, run: () => Value): Value {
    let value: Value
    try {
      value = run()
    } catch (error) {
      const message = messageOf(error)
      const hint = /read only|not extensible/.test(message) ? '. States are frozen: return a changed copy.' : ''
      throw new WorldFault(`${this.world.name}: "${name}" threw: ${message}${hint}`)
    }
    if (!(value instanceof Promise)) return value
    value.catch(() => {})
    throw this.malformed(name, 'its result, and not a promise')
  }

  malformed(name: string, expected: string): WorldFault {
    return new WorldFault(`${this.world.name}: "${name}" must return ${expected}`, true)
  }

  private lookUp(call: Call): { name: string; table: Record<string, WorldAction<unknown>> } {
    return 'action' in call
      ? { name: call.action, table: this.world.actions }
      : { name: call.control, table: this.world.controls ?? {} }
  }

  private refuse(usual: RefusalCode, call: Call, message: string): Answer | null {
    const asAction = { action: this.lookUp(call).name, arguments: call.arguments }
    const code = this.world.refusalCode ? this.world.refusalCode(usual, asAction) : usual
    return code === null && usual === 'world-finished' ? null : { accepted: false, code: code ?? usual, message }
  }

  private read(name: string, outcome: StepOutcome<unknown>): Answer {
    if (isObject(outcome) && typeof outcome.rejected === 'string' && outcome.rejected) {
      const { rejected: code, message = code, result } = outcome as { rejected: string } & Partial<Answer>
      return { accepted: false, code, message, result }
    }
    if (outcome?.state === undefined) throw this.malformed(name, '{ state } or { rejected, message }')
    return { accepted: true, code: 'action-applied', message: outcome.message ?? 'Applied.', result: outcome.result }
  }
}

function argumentFaults(schema: object, args: unknown): string[] {
  try {
    return violations(schema, args, MAX_FAULTS).map(({ message }) => message)
  } catch {
    // Ajv's deep comparison calls a key named valueOf. That must not pass for a defect of the world, which voids a trial.
    return ['they cannot be compared with it']
  }
}

/** Passes over what is frozen already, or stands as it did `before`, so a step pays only for the part that it made. */
function freeze<Value>(value: Value, before?: unknown): Value {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return value
  const [now, old] = [Object.freeze(value), before] as [JsonObject, JsonObject | undefined]
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    if (now[key] !== old?.[key]) freeze(now[key], old?.[key])
  }
  return value
}
