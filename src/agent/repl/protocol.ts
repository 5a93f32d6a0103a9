import type { Settings } from '../settings.ts'

export const KERNEL_FLAG = '--kernel'

/** The value of that flag, as JSON. */
export interface KernelSetup {
  settings: Settings
  sessionId: string
  lastChild: number
  servers: string[]
  historyFile: string
  /** Both its stdout and its stderr, so that their order is kept and a crash loses none of them. */
  outputFile: string
}

export interface CellResult {
  text: string
  failed: boolean
  variables: string[]
}

/** What the agent's process asks of a kernel. */
export interface KernelFunctions {
  run(code: string, callId: string | null, number: number): Promise<CellResult>
  /** Whether a timer or a command is pending. Any answer also shows that the kernel is not blocked. */
  busy(): boolean
}

/** What a kernel asks of the agent's process. */
export interface HostFunctions {
  perform(operation: string, input: object, callId: string | null): Promise<unknown>
  /** A kernel that is killed cannot end its own commands. */
  track(group: number, alive: boolean): void
}
