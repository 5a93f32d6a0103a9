import type { SessionEnd } from '../../contracts/harness.ts'
import type { Exit } from '../../contracts/isolation.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { keepStderr, stopOnAbort } from '../../environments/run-program.ts'
import { asObject, asText } from '../../input/json.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { eachLine } from '../json-lines.ts'
import type { Setup } from '../setup.ts'
import type { Account } from './account.ts'
import { EventLog } from './event-log.ts'
import type { PrimeLaunch } from './launch.ts'
import { trajectoryOf } from './messages.ts'
import { outcomeOf, wasOver } from './outcome.ts'
import { Progress } from './progress.ts'
import { UnsavedTrajectory } from './unsaved.ts'

const STREAM_VERSION = 3
/** Linux refuses an argument of 128 KiB. Prime takes a longer instruction from stdin. */
const MAX_ARGUMENT_BYTES = 100_000

/** Runs Prime once with `--mode json`. */
export async function runJsonMode(setup: Setup, { args, env }: PrimeLaunch, account: Account): Promise<SessionEnd> {
  const { agent, session, box, context } = setup
  const started = Date.now()
  const { instruction } = session
  const fits = Buffer.byteLength(instruction) <= MAX_ARGUMENT_BYTES && !instruction.includes('\0')
  const command = [...agent.installation.command, '--mode', 'json', ...args, ...(fits ? ['--', instruction] : [])]
  const program = box.spawn(command, { env, hasHelpers: true, input: fits ? '' : instruction })
  const stderr = keepStderr(program, context.evidence.log(`${account.logs}/stderr.log`))
  const log = new EventLog(context.evidence.log(`${account.logs}/events.jsonl`))
  const stream = new Stream(session.id, account)
  const reading = eachLine(program.stdout, (line) => stream.add(log.take(line) ?? {}))
  stopOnAbort(program, box, context.meter.signal)
  const [exit] = await Promise.all([program.exited.finally(() => box.close()), reading])
  log.end()
  account.streamTorn = log.torn
  await account.close()

  const { root } = stream
  const sessions = account.tree.records()
  if (!account.tree.root && stream.header) {
    const link = { parent_session_id: null, parent_tool_call_id: null }
    context.evidence.trace({ session_id: stream.id, role: 'session', ...link })
    stream.unsaved.write(context.evidence)
    const duration_seconds = (Date.now() - started) / 1000
    sessions.unshift({ id: stream.id, ...link, duration_seconds, usage: root.usage, end: root.stopReason })
  }
  const interrupted = context.meter.signal.aborted
  // A gate that never passes gives code 1 after an ordinary end.
  const endedItself = exit.code === 0 || (exit.code === 1 && root.awaiting === null)
  const over = endedItself || (interrupted && wasOver(root, account, agent))
  const outcome = over ? outcomeOf(root, account) : { completion: null, providerError: null }
  const end = { ...outcome, finalText: root.finalText, exitCode: exit.code, sessions }
  const fault = interrupted ? null : faultOf(stream, exit, stderr())
  if (fault) throw fault.during(end)
  return end
}

function faultOf({ header, root }: Stream, { code }: Exit, stderr: string): InvalidTrial | null {
  if (header && header.version !== STREAM_VERSION) {
    const message = `Prime's event stream has version ${JSON.stringify(header.version)}; only ${STREAM_VERSION} can be read`
    return new InvalidTrial('harness_failed', message)
  }
  if (root.stopReason !== null || !code || (header && code !== 1)) return null
  return new InvalidTrial('start_failed', `Prime Agent exited with code ${code} before its first model call: ${stderr}`)
}

/** The root as the event stream shows it. */
class Stream {
  readonly root: Progress
  header: JsonObject | null = null
  id: string
  readonly unsaved: UnsavedTrajectory
  readonly #account: Account

  constructor(id: string, account: Account) {
    this.id = id
    this.#account = account
    this.unsaved = new UnsavedTrajectory(account.tree)
    this.root = new Progress((spend, time) => account.meterRoot('stream', spend, time))
  }

  add(event: JsonObject): void {
    if (event.type === 'session' && !this.header) {
      this.header = event
      this.id = asText(event.id) ?? this.id
    } else if (event.type === 'rlm_child_update') this.#account.noteChild(asObject(event.child))
    else if (event.type === 'compaction_start') this.#account.compacted = true
    else if (event.type === 'refine_complete') this.#account.noteRefinement()
    else if (event.type === 'message_end') {
      this.root.add(asObject(event.message))
      for (const entry of trajectoryOf(asObject(event.message), this.id, new Date().toISOString()))
        this.unsaved.add(entry)
    }
  }
}
