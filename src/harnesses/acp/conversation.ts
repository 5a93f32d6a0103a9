import { setTimeout as sleep } from 'node:timers/promises'
import type { PromptRequest } from '@agentclientprotocol/sdk'
import type { HumanMessage } from '../../contracts/control.ts'
import type { SessionEnd } from '../../contracts/harness.ts'
import type { Exit, Program } from '../../contracts/isolation.ts'
import type { ModelCompletion } from '../../contracts/record.ts'
import { keepStderr } from '../../environments/run-program.ts'
import { asObject } from '../../input/json.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import type { Setup } from '../setup.ts'
import { type Connection, connect, describeError } from './connection.ts'
import type { Launch, Observer, Turn } from './description.ts'
import { handshake, type Opened, promptOf } from './handshake.ts'
import { ModelChoice } from './model.ts'
import { Transcript } from './transcript.ts'
import { WireLog } from './wire-log.ts'

const STOP_REASONS: ModelCompletion[] = ['end_turn', 'max_tokens', 'max_turn_requests', 'refusal', 'cancelled']
const DEFAULT_IDLE_SECONDS = 600
const START_SECONDS = 120
/** How long each step of an orderly stop may take. */
const GRACE_MS = 2000
const TICK_MS = 50
const RESEND_MS = 250
const MAX_RESENDS = 60

type Wait = 'done' | 'interrupted' | 'gone' | 'idle'

/** Runs one session of an ACP agent, from its start until none of its processes is left. */
export async function converse(setup: Setup, launch: Launch): Promise<SessionEnd> {
  const { agent, box, context } = setup
  const observer = launch.observer ?? new Transcript(setup)
  const logs = launch.logs ? `${launch.logs}/` : ''
  const program = box.spawn([...agent.installation.command, ...(launch.args ?? [])], {
    env: launch.env,
    hasHelpers: launch.hasHelpers,
  })
  // Closing the box ends the pipes, which a child of the agent might hold open for ever.
  const exited = program.exited.finally(() => box.close())
  exited.catch(() => {})
  const stderr = keepStderr(program, context.evidence.log(`${logs}stderr.log`))
  const wire = new WireLog(context.evidence, `${logs}acp.jsonl`)
  const modelChoice = new ModelChoice(setup)
  const connection = await connect(program, wire, context.meter, (update) => {
    modelChoice.update(update)
    observer.update(update)
  })
  const conversation = new Conversation(setup, connection, observer)
  const wait = await conversation.hold(launch, modelChoice)
  const exit = await conversation.leave(program)
  await box.close()
  await Promise.all([exited, connection.drained]).finally(() => wire.end())

  const { turn, opened } = conversation
  turn.interrupted = wait === 'interrupted'
  turn.model = modelChoice.model
  turn.exitCode = exit?.code ?? null
  if (wait === 'gone') {
    const how = exit ? `exited with ${exit.signal ?? `code ${exit.code}`}` : 'closed its output'
    turn.trouble = [`the agent ${how} before its work was over`, stderr()].filter(Boolean).join(': ')
  }
  const end = { ...(await observer.finish(turn)), version: opened?.version, model: turn.model }
  if (opened || turn.interrupted) return end
  if (conversation.refusal) throw conversation.refusal.during(end)
  throw new InvalidTrial('start_failed', `no ACP session could be opened: ${turn.trouble}`, end)
}

class Conversation {
  readonly turn: Turn = {
    response: null,
    stopReason: null,
    error: null,
    trouble: null,
    interrupted: false,
    exitCode: null,
    model: null,
  }
  opened: Opened | null = null
  /** Set if the agent has said that it cannot take the task. */
  refusal: InvalidTrial | null = null
  readonly #setup: Setup
  readonly #connection: Connection
  readonly #observer: Observer
  #gone = false
  /** False if the agent let a cancellation pass unanswered, so that more courtesy would only cost time. */
  #responsive = true

  constructor(setup: Setup, connection: Connection, observer: Observer) {
    this.#setup = setup
    this.#connection = connection
    this.#observer = observer
    const leave = (): void => {
      this.#gone = true
    }
    connection.drained.then(leave, leave)
  }

  /** Opens the session, sends the prompt, and waits until the work is over or has to stop. */
  async hold(launch: Launch, modelChoice: ModelChoice): Promise<Wait> {
    const idle = Number(this.#setup.agent.options.idle_timeout ?? DEFAULT_IDLE_SECONDS)
    const opening = handshake(this.#connection, this.#setup, launch, modelChoice).then(
      (opened) => {
        this.opened = opened
      },
      (error) => {
        if (error instanceof InvalidTrial) this.refusal = error
        this.turn.trouble ??= describeError(error)
      },
    )
    const start = await this.#await(opening, Math.min(idle, START_SECONDS))
    if (start !== 'done' || !this.opened) {
      this.opened = null
      this.#responsive = start === 'done' || start === 'gone'
      return start === 'done' && this.#gone ? 'gone' : start
    }
    const { opened } = this
    const { sessionId } = opened
    const { inbox, meter } = this.#setup.context
    const messages: string[] = []
    const hear = ({ text, interrupt }: HumanMessage): void => {
      messages.push(text)
      if (interrupt) this.#connection.agent.notify('session/cancel', { sessionId }).catch(() => {})
    }
    inbox?.listen(hear, () => this.#observer.catchUp?.())
    try {
      let wait = await this.#prompt(opened, promptOf(this.#setup, launch), idle)
      const mayGoOn = (): boolean => wait === 'done' && !!this.turn.response && !this.#gone && !meter.signal.aborted
      while (mayGoOn()) {
        const { user } = this.#setup.session
        const text = messages.splice(0).join('\n\n') || (await user?.reply(this.#observer.answer?.() ?? null))
        if (!text || !mayGoOn()) break
        Object.assign(this.turn, { response: null, stopReason: null, trouble: null })
        wait = await this.#prompt(opened, [{ type: 'text', text }], idle)
      }
      return wait
    } finally {
      inbox?.listen(null)
    }
  }

  /** One turn: the task's, or one that a person or a simulated user starts. */
  async #prompt(
    { sessionId, authentication }: Opened,
    prompt: ReturnType<typeof promptOf>,
    idle: number,
  ): Promise<Wait> {
    this.#observer.prompted(prompt.map(({ text }) => text).join(''))
    const before = this.#connection.activity()
    // Once the agent has begun, the same error means that its provider refused the key, and the prompt is not repeated.
    const untouched = (): boolean => this.#connection.activity() === before && !this.#setup.context.meter.signal.aborted
    const reply = authentication
      .send(() => this.#send({ sessionId, prompt }), untouched)
      .then(
        (response) => this.#takeResponse(response),
        (error) => this.#takeError(error),
      )
    let wait = await this.#await(reply, idle)
    if (wait === 'done' && this.turn.stopReason === 'end_turn') wait = await this.#settle(idle)
    if (wait === 'done' && !this.turn.response && !this.turn.error) return 'gone'
    if (wait === 'interrupted' || wait === 'idle') {
      this.#connection.agent.notify('session/cancel', { sessionId }).catch(() => {})
      this.#responsive = (await briefly(reply.then(() => true))) ?? false
    }
    return wait
  }

  /** Prime Agent 0.8 answers a cancellation before it is through with it, and refuses a prompt until then. */
  async #send(request: PromptRequest): Promise<unknown> {
    for (let resends = 0; ; resends++) {
      try {
        return await this.#connection.agent.request('session/prompt', request)
      } catch (error) {
        if (resends === MAX_RESENDS || !describeError(error).includes('is cancelling')) throw error
        await sleep(RESEND_MS)
        if (this.#setup.context.meter.signal.aborted) throw error
      }
    }
  }

  /** Closes the session and stdin. Gives the exit, or null if the agent stays and has to be killed. */
  async leave(program: Program): Promise<Exit | null> {
    if (!this.#responsive) return null
    if (this.opened?.canClose && !this.#gone) {
      await briefly(this.#connection.agent.request('session/close', { sessionId: this.opened.sessionId }))
    }
    program.stdin.end()
    return briefly(program.exited)
  }

  async #settle(idleSeconds: number): Promise<Wait> {
    const wait = await this.#watch(() => this.#observer.settled(this.#connection.silence()), idleSeconds)
    // An agent that leaves after its reply has nothing more to say.
    return wait === 'gone' ? 'done' : wait
  }

  /** The SDK settles every request when the connection ends, so `work` itself shows that. */
  #await(work: Promise<void>, idleSeconds: number): Promise<Wait> {
    let done = false
    const finished = work.then(() => {
      done = true
    })
    return this.#watch(() => done, idleSeconds, finished)
  }

  async #watch(done: () => boolean, idleSeconds: number, work?: Promise<void>): Promise<Wait> {
    const { meter } = this.#setup.context
    let worked = meter.elapsedMs
    while (!done()) {
      if (meter.signal.aborted) return 'interrupted'
      if (this.#gone && !work) return 'gone'
      if (this.#observer.working()) worked = meter.elapsedMs
      if (Math.min(meter.elapsedMs - worked, this.#connection.silence()) > idleSeconds * 1000) {
        this.turn.trouble = `the agent said nothing for ${idleSeconds} s`
        return 'idle'
      }
      await (work ? briefly(work, TICK_MS) : sleep(TICK_MS))
    }
    return 'done'
  }

  #takeResponse(response: unknown): void {
    const { stopReason } = asObject(response)
    this.turn.response = asObject(response)
    this.turn.stopReason = STOP_REASONS.find((known) => known === stopReason) ?? null
    if (!this.turn.stopReason)
      this.turn.trouble = `the agent gave the unknown stop reason ${JSON.stringify(stopReason)}`
  }

  #takeError(error: unknown): void {
    const { code } = asObject(error)
    if (typeof code !== 'number') return
    this.turn.error = { code, message: describeError(error) }
    this.turn.trouble ??= this.turn.error.message
  }
}

/** The result, or null if it fails or comes late. */
function briefly<T>(work: Promise<T>, ms: number = GRACE_MS): Promise<T | null> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, null)
    work.then(resolve, () => resolve(null)).finally(() => clearTimeout(timer))
  })
}
