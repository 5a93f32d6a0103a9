import { messageOf } from '../input/errors.ts'
import type { Message } from './inbox.ts'
import type { Origin, Session } from './session.ts'

const MAX_UNREAD = 1000

interface Child {
  session: Session
  /** What its parent is told when it ends. */
  ended: Promise<Message>
  running: boolean
}

/** A session's children, and its messages to them, to its parent and to its siblings. */
export class Family {
  readonly #session: Session
  readonly #children = new Map<string, Child>()
  /** The highest number that a child has had. A REPL numbers children itself, so that it can give a handle at once. */
  lastNumber = 0

  constructor(session: Session) {
    this.#session = session
  }

  get running(): Child[] {
    return [...this.#children.values()].filter(({ running }) => running)
  }

  spawn(task: string, origin: Omit<Origin, 'parent'>, number: number = this.lastNumber + 1): string {
    const parent = this.#session
    const { max_depth, max_children } = parent.tree.settings
    const id = `${parent.id}.${number}`
    if (!parent.working || parent.signal.aborted) throw new Error('no child was started: the turn is over')
    if (parent.depth >= max_depth) throw new Error(`no child was started: the depth limit is ${max_depth}`)
    if (this.running.length >= max_children)
      throw new Error(`no child was started: the limit is ${max_children} at once. Wait for one to end.`)
    if (number <= this.lastNumber) throw new Error(`no child was started: the id ${id} is taken`)
    this.lastNumber = number
    const session = parent.newChild(id, origin)
    session.hear(task)
    const child: Child = {
      session,
      running: true,
      ended: conclude(session).then((message) => {
        child.running = false
        deliver(parent, message)
        return message
      }),
    }
    this.#children.set(id, child)
    return id
  }

  /** A result that the running call has waited for is its own to use, and is kept out of the context. */
  async result(id: string, callId: string | null): Promise<string> {
    const message = await this.#children.get(id)?.ended
    if (!message) throw new Error(`there is no child "${id}"`)
    if (callId === this.#session.callId) this.#session.inbox.take((queued) => queued === message)
    if (message.kind === 'failure') throw new Error(`${id} failed: ${message.text}`)
    return message.text
  }

  /** All to whom this session can write. */
  relatives(): { session: Session; relation: 'parent' | 'sibling' | 'child'; running: boolean }[] {
    const parent = this.#session.origin?.parent
    const siblings = parent
      ? [...parent.family.#children.values()].filter(({ session }) => session !== this.#session)
      : []
    return [
      ...(parent ? [{ session: parent, relation: 'parent' as const, running: true }] : []),
      ...[...this.#children.values()].map((child) => ({ ...child, relation: 'child' as const })),
      ...siblings.map((child) => ({ ...child, relation: 'sibling' as const })),
    ]
  }

  send(to: string, text: string): void {
    const all = this.relatives()
    const named = all.filter(({ session, relation }) =>
      to === 'parent' ? relation === to : session.id === to || session.origin?.name === to,
    )
    const found = named.find(({ running }) => running)?.session
    if (!found) {
      const others = all.flatMap(({ session, running }) => (running ? session.id : [])).join(', ') || 'no one'
      throw new Error(`"${to}" ${named.length > 0 ? 'has ended' : 'is unknown'}. You can write to: ${others}.`)
    }
    if (found.inbox.size >= MAX_UNREAD) throw new Error(`"${to}" has ${MAX_UNREAD} unread messages, which is the limit`)
    deliver(found, { from: this.#session.id, kind: 'message', text })
  }

  /** Ends the children that are left, and waits for them. */
  async cancel(): Promise<void> {
    const { running } = this
    for (const { session } of running) session.close()
    await Promise.all(running.map(({ ended }) => ended))
  }
}

async function conclude(session: Session): Promise<Message> {
  const outcome = await session.work().then(
    (end) => ({ end, text: end === 'end_turn' ? session.answer : `it stopped with ${end}. ${session.answer}`.trim() }),
    (error) => ({ end: 'error', text: messageOf(error) }),
  )
  session.close()
  session.context.clear()
  session.record({ role: 'end', end: outcome.end })
  return { from: session.id, kind: outcome.end === 'end_turn' ? 'result' : 'failure', text: outcome.text }
}

function deliver(to: Session, message: Message): void {
  to.record({ role: 'agent_message', from_session_id: message.from, content: message.text })
  to.inbox.put(message)
}
