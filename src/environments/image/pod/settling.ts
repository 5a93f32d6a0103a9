import { setTimeout as sleep } from 'node:timers/promises'
import { FairClock } from '../../clock/fair-clock.ts'
import { loadReader } from '../../clock/load.ts'
import { readProc, statFields } from '../../launcher/processes.ts'
import { pidsIn } from '../../limits/members.ts'
import type { Container } from '../container/container.ts'

const SETTLE_MS = 5000
const POLL_MS = 10
/** So many looks in a row must find it at rest. */
const QUIET_LOOKS = 3
/** In the kernel's table of sockets. A port of 127.0.0.1 is ours, or of no use to another container. */
const LISTENING = /^ *\d+: (?!0100007F)\w+:\w+ 0+:0000 0A /m

/**
 * An engine takes seconds to get from a container's start to its first program, and many packages count on that.
 * So a service with no health check gets some time to come up: until it is at rest, and `main` has handed over to
 * Harbor's command or a sidecar listens. `hasEnded` says that its command is over.
 */
export async function awaitSettling(container: Container, hasEnded: () => boolean, signal: AbortSignal): Promise<void> {
  const { init } = container.holder
  const proc = `${init}/root/proc`
  const processes = (): string[] => pidsIn(`/proc/${proc}`).map((pid) => `${proc}/${pid}`)
  const hasArrived = (): boolean =>
    container.plan.service.name === 'main'
      ? processes().some((path) => /^(\S*\/)?sleep\0infinity\0$/.test(readProc(`${path}/cmdline`)))
      : ['tcp', 'tcp6'].some((table) => LISTENING.test(readProc(`${init}/net/${table}`)))
  const isAtWork = (path: string): boolean =>
    pidsIn(`/proc/${path}/task`).some((id) => /^[RD]$/.test(statFields(`${path}/task/${id}`)[0] ?? ''))

  let isOver = false
  const clock = new FairClock(SETTLE_MS, () => {
    isOver = true
  })
  clock.start(loadReader(container))
  try {
    for (let quiet = 0; quiet < QUIET_LOOKS && !isOver; ) {
      await sleep(POLL_MS, undefined, { signal })
      quiet = (hasEnded() || hasArrived()) && !processes().some(isAtWork) ? quiet + 1 : 0
    }
  } finally {
    clock.close()
  }
}
