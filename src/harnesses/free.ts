import type { Harness, Installation } from '../contracts/harness.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'

export const NOTHING_INSTALLED: Installation = { command: [], version: null, programs: [], files: [] }

/** Runs the task's reference solution or competent policy, or gives one of a row's known answers. */
export const oracle: Harness = {
  free: true,
  runsSolution: true,
  stateless: true,
  options: { type: 'object', additionalProperties: false, properties: { answer: { enum: ['good', 'bad'] } } },
  preflight: async () => NOTHING_INSTALLED,
  act: (agent, session, box, context) => {
    if (!session.solution) throw new InvalidTrial('no_solution', 'the task has no solution for the oracle to run')
    return session.solution.act(agent, session, box, context)
  },
}

/** Does nothing at all. */
export const noop: Harness = {
  free: true,
  stateless: true,
  preflight: async () => NOTHING_INSTALLED,
  act: async () => ({ finalText: null, completion: 'end_turn', providerError: null, exitCode: 0, sessions: [] }),
}
