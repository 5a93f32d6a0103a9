import type { SessionEnd } from '../contracts/harness.ts'
import type { InvalidCode } from '../contracts/record.ts'
import { messageOf } from '../input/errors.ts'

/** A fault that is not the agent's. Throwing it anywhere in a trial is the one way to make that trial invalid. */
export class InvalidTrial extends Error {
  override readonly name = 'InvalidTrial'
  readonly code: InvalidCode
  /** What is known of the session that met the fault. The record keeps it. */
  readonly sessionEnd: SessionEnd | null

  constructor(code: InvalidCode, message: string, sessionEnd: SessionEnd | null = null) {
    super(message)
    this.code = code
    this.sessionEnd = sessionEnd
  }

  /** The same fault, with the facts of the session that met it. */
  during(sessionEnd: SessionEnd): InvalidTrial {
    return new InvalidTrial(this.code, this.message, sessionEnd)
  }
}

/** Waits for a session, for a caller that has more to do with its end before any fault of it is thrown on. */
export async function awaitSession(
  session: Promise<SessionEnd>,
): Promise<{ end: SessionEnd; fault: InvalidTrial | null }> {
  try {
    return { end: await session, fault: null }
  } catch (error) {
    if (error instanceof InvalidTrial && error.sessionEnd) return { end: error.sessionEnd, fault: error }
    throw error
  }
}

/** An error as a fault under this code, unless it has a code of its own. */
export function blame(code: InvalidCode, error: unknown): InvalidTrial {
  return error instanceof InvalidTrial ? error : new InvalidTrial(code, messageOf(error))
}

/** The same, for a promise's `catch`. */
export function failAs(code: InvalidCode): (error: unknown) => never {
  return (error) => {
    throw blame(code, error)
  }
}
