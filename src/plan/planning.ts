import { type Declaration, treatmentsOf } from '../config/declaration.ts'
import type { TreatmentConfig } from '../contracts/agent-schema.ts'
import type { Fault } from '../contracts/faults.ts'
import type { Upstream } from '../gateway/providers.ts'
import { ConfigError } from '../input/errors.ts'
import type { KeyPath } from '../input/validate.ts'
import { isSecret } from '../providers/keys.ts'

/** What the suites of one plan share: their faults, and work that need be done only once. */
export class Planning {
  readonly faults: Fault[]
  /** False where trials run on workers, which have keys and secrets of their own. */
  readonly needsSecrets: boolean
  readonly #done = new Map<string, unknown>()

  constructor(faults: Fault[], needsSecrets: boolean) {
    this.faults = faults
    this.needsSecrets = needsSecrets
  }

  once<Value>(key: string, work: () => Value): Value {
    return remembered(this.#done, key, work)
  }
}

/** The planning of one suite. Checks add their faults and go on, so that all are reported together. */
export class SuitePlanning {
  readonly shared: Planning
  readonly declaration: Declaration
  readonly treatments: Record<string, TreatmentConfig>
  readonly dependencies = new Set<string>()
  readonly hidden = new Set<string>()
  /** By treatment, the real paths of its skills and of the files elsewhere that go with them. */
  readonly skillPaths = new Map<string, Set<string>>()
  /** The real folders of the project, which are an agent's only if declared as its `root`. */
  readonly projects: string[] = []
  readonly #done = new Map<string, unknown>()
  /** What a person should know, although the suite can run. */
  readonly notices = new Set<string>()
  /** True if a workspace is copied from files that could hold those of other suites. */
  copiesFiles = false
  readonly secretValues = new Set<string>()

  /** False where a provider's key may be missing: workers have their own, and a gate that replays may never need one. */
  readonly needsKeys: boolean
  missingKey: string | null = null

  constructor(shared: Planning, declaration: Declaration, mayReplay = false) {
    this.needsKeys = shared.needsSecrets && !mayReplay
    this.shared = shared
    this.declaration = declaration
    this.treatments = treatmentsOf(declaration)
  }

  /** Notes a provider's key: to be redacted, or as missing. */
  noteKey({ key, missingKey }: Upstream): void {
    if (isSecret(key)) this.secretValues.add(key)
    if (this.shared.needsSecrets) this.missingKey ??= missingKey
  }

  /** Work that depends on this suite, and need be done only once for it. */
  once<Value>(key: string, work: () => Value): Value {
    return remembered(this.#done, key, work)
  }

  fault(path: KeyPath, message: string, atKey = false): void {
    this.shared.faults.push({ ...this.declaration.locate(path, atKey), message })
  }

  /** Runs a check. A fault that names no file of its own is placed at this key of the suite. */
  async check<Value>(path: KeyPath, work: () => Value | Promise<Value>): Promise<Value | undefined> {
    try {
      return await work()
    } catch (error) {
      for (const fault of faultsOf(error)) {
        if (fault.file) this.shared.faults.push(fault)
        else this.fault(path, fault.message)
      }
      return undefined
    }
  }
}

function remembered<Value>(done: Map<string, unknown>, key: string, work: () => Value): Value {
  if (!done.has(key)) done.set(key, work())
  return done.get(key) as Value
}

/** A file that cannot be read is the user's to mend too. Any other error is our own, and is thrown on. */
function faultsOf(error: unknown): Fault[] {
  if (error instanceof ConfigError) return error.faults
  if (error instanceof Error && 'syscall' in error) return [{ message: error.message }]
  throw error
}
