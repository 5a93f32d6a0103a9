import type { Source } from '../../contracts/environment.ts'
import type {
  Box,
  BoxEvent,
  Isolation,
  Policy,
  Resource,
  ResourceLimits,
  Resources,
} from '../../contracts/isolation.ts'
import type { EnforcedLimits } from '../../contracts/record.ts'
import { formatSize } from '../../input/sizes.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { resourcesFor } from './capacity.ts'
import { canPin } from './cpus.ts'
import { readDiskRoom } from './disk-room.ts'
import { DiskWatch } from './disk-watch.ts'

/** The clock that stamps files lags behind the one that we read. */
const FILE_CLOCK_LAG_MS = 20

type User = 'agent' | 'scorer'

export interface QuotaOwner {
  /** The host folders that programs can write, and the author's files among them. */
  folders(): string[]
  staged(): Source[]
  stopAgent(crossed: Resource): void
}

/** Holds each box of one attempt to the limits on memory, processes and disk, and keeps what came of that. */
export class Quota {
  readonly limits: Resources
  readonly #owner: QuotaOwner
  readonly #crossed = new Set<Resource>()
  readonly #shortages: Partial<Record<User, string>> = {}
  readonly #boxes: Box[] = []
  #scorerCrossed: Resource | null = null
  #agentSinceMs: number | undefined
  #hadCgroup = false

  constructor(declared: ResourceLimits, owner: QuotaOwner) {
    this.limits = resourcesFor(declared)
    this.#owner = owner
  }

  get enforced(): EnforcedLimits {
    const { memory, processes, disk, cpus } = this.limits
    const isWatched = process.platform === 'linux'
    return {
      memory: isWatched ? memory : null,
      processes: isWatched ? processes : null,
      disk,
      cpus: isWatched && canPin() ? (cpus ?? null) : null,
      cgroup: this.#hadCgroup,
    }
  }

  get hasCrossed(): boolean {
    return this.#crossed.size > 0
  }

  get hasCrossedDisk(): boolean {
    return this.#crossed.has('disk')
  }

  /** What the host ran out of under an agent or a scorer. A trial that has crossed a limit has no such excuse. */
  shortageUnder(user: User): InvalidTrial | null {
    const shortage = !this.hasCrossed && this.#shortages[user]
    return shortage ? new InvalidTrial('host_error', `${shortage} while the ${user} ran within its limits`) : null
  }

  /** The limit that a scorer has crossed since the last call, in words that follow "the verifier". */
  takeScorerFault(): string | null {
    const crossed = this.#scorerCrossed
    this.#scorerCrossed = null
    if (!crossed) return null
    const limit = this.limits[crossed]
    return `crossed "limits.${crossed}" (${crossed === 'processes' ? limit : formatSize(limit)})`
  }

  /** Ends an attempt whose own files have left no room to score them. Its neighbours need that room back. */
  requireRoom(): void {
    if (this.hasCrossedDisk && readDiskRoom().isFull) throw new InvalidTrial('host_error', 'its files filled the disk')
  }

  /** The same isolation, with every box held to the limits. */
  confine(isolation: Isolation): Isolation {
    return { ...isolation, open: (policy) => this.#open(isolation, policy) }
  }

  /** Ends the watch on any box that a fault has left open. */
  close(): void {
    for (const box of this.#boxes) void box.close()
  }

  async #open(isolation: Isolation, policy: Policy): Promise<Box> {
    const user = policy.forScorer ? 'scorer' : 'agent'
    const onEvent = (event: BoxEvent): void => {
      if (event === 'cgroup') this.#hadCgroup = true
      else if (event === 'host_memory') this.#shortages[user] ??= 'the host killed a process for lack of memory'
      else this.#cross(user, event)
    }
    const box = await isolation.open({ ...policy, limits: { resources: this.limits, onEvent } })
    const now = Date.now() - FILE_CLOCK_LAG_MS
    // All of an agent's sessions share one quota. A scorer has its own, on top of the work.
    this.#agentSinceMs ??= now
    const closeBox = box.close
    const watch = new DiskWatch({
      limit: this.limits.disk,
      sinceMs: user === 'agent' ? this.#agentSinceMs : now,
      folders: () => [...this.#owner.folders(), ...(box.folders ?? [])],
      staged: this.#owner.staged,
      onCrossed: () => {
        this.#cross(user, 'disk')
        void closeBox()
      },
      onShortage: () => {
        this.#shortages[user] ??= 'the disk was full'
      },
    })
    let closing: Promise<void> | undefined
    const close = (): Promise<void> => {
      closing ??= closeBox().finally(() => watch.end())
      return closing
    }
    this.#boxes.push(box)
    return Object.assign(box, { close })
  }

  #cross(user: User, resource: Resource): void {
    this.#crossed.add(resource)
    if (user === 'agent') this.#owner.stopAgent(resource)
    else this.#scorerCrossed ??= resource
  }
}
