import { constants, getPriority, setPriority } from 'node:os'

const usual = getPriority()
let isRaised = false

/**
 * Lets the launcher keep up beside a crowded box. Only root may do so, and root needs it most: the kernel's cap on a
 * sandbox's threads does not apply to root.
 */
export function raisePriority(isWanted: boolean): void {
  if (isWanted === isRaised) return
  isRaised = isWanted
  try {
    setPriority(isWanted ? constants.priority.PRIORITY_HIGHEST : usual)
  } catch {
    // Not allowed here.
  }
}

/** For starting a program, which would inherit the raised one. */
export function atUsualPriority<Result>(start: () => Result): Result {
  const wasRaised = isRaised
  raisePriority(false)
  try {
    return start()
  } finally {
    raisePriority(wasRaised)
  }
}
