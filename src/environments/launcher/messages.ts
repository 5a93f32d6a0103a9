import type { BoxEvent, Connections, Exit, Resources } from '../../contracts/isolation.ts'
import type { InvalidCode } from '../../contracts/record.ts'
import type { Address } from '../network/hosts.ts'
import type { Routes } from '../network/routes.ts'

/** How much of one output may be on its way to a reader before the program has to wait. */
export const WINDOW_BYTES = 512 * 1024
const MAX_WAIT_MS = 50

export type Output = 'stdout' | 'stderr'

export interface Launch {
  command: string[]
  cwd: string
  env: Record<string, string>
  input?: string
  /** Close the box when this program ends. */
  last?: boolean
  /** A private folder in which the launcher may make the program's pipes. */
  spool: string
  /** For its whole box. */
  limits?: Resources
  /** Present for a program that runs under bubblewrap. */
  sandbox?: Sandbox
  /** Present for a program that has to do with an image's container. */
  container?: { role: 'holder' } | { role: 'listener'; ports: Sandbox['ports'] } | Inside
  /** The box of that container's holder. It watches the limits of all the container's programs. */
  holder?: string
}

/** A program in an image's container. */
export interface Inside extends Pick<Sandbox, 'args' | 'routes' | 'ports' | 'watch'> {
  role: 'program'
  /** The command that enters the container's namespaces and starts bubblewrap. */
  enter: string[]
  /** The host's id of the container's process 1. */
  init: number
  /** The path of the process namespace to join. */
  processNamespace: string
  /** False if the command never writes "started" to descriptor 4. */
  saysStarted: boolean
}

export interface Sandbox {
  bwrap: string
  args: string[]
  routes: Routes
  /** What listens in the sandbox, and where each leads. The one that leads nowhere is the proxy. */
  ports: { inside: Address; outside?: Address }[]
  /** The command that opens those ports. Empty if there are none. Its arguments hold no spaces. */
  listener: string[]
  /** As in `Policy`. */
  sharesNetworkWith?: number
  /** Whether to report the program's traffic with its exit. */
  watch?: boolean
}

export type Request =
  | { type: 'ping' }
  | { type: 'own'; folder: string }
  | { type: 'remove'; folder: string }
  | { type: 'spawn'; id: number; box: string; launch: Launch }
  | { type: 'stdin'; id: number; chunk: Uint8Array | null }
  | { type: 'read'; id: number; output: Output; bytes: number }
  | { type: 'kill'; id: number; signal: NodeJS.Signals }
  | { type: 'close'; box: string }

export type Report =
  | { type: 'ready' }
  | { type: 'pong' }
  | { type: 'started'; id: number; pid: number }
  | { type: 'output'; id: number; output: Output; chunk: Uint8Array | null }
  | { type: 'written'; id: number }
  | { type: 'exited'; id: number; exit: Exit }
  | { type: 'failed'; id: number; code: InvalidCode; message: string }
  | { type: keyof Connections; box: string; address: string }
  | { type: 'event'; box: string; event: BoxEvent }
  | { type: 'closed'; box: string }

/** Each write wakes the other process, so the messages of one event go together, and those that can wait go with the next. */
export function batched<Message extends Request | Report>(
  send: (batch: Message[]) => void,
): (message: Message) => void {
  const batch: Message[] = []
  let due = false
  const flush = (): void => {
    due = false
    if (batch.length > 0) send(batch.splice(0))
  }
  const deadline = setTimeout(flush, MAX_WAIT_MS).unref()
  return (message) => {
    if (batch.push(message) === 1) deadline.refresh()
    if (due || canWait(message)) return
    due = true
    process.nextTick(flush)
  }
}

/** The end of an output is as a rule followed at once by the program's exit. */
function canWait(message: Request | Report): boolean {
  return message.type === 'started' || message.type === 'remove' || (message.type === 'output' && !message.chunk)
}
