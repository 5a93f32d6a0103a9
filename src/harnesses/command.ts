import type { Harness } from '../contracts/harness.ts'
import { runAgentProgram } from '../environments/agent-program.ts'
import { findProgram } from './program.ts'

export const command: Harness = {
  stateless: true,
  statesCost: false,
  preflight: async (agent) => findProgram(agent),
  act: (agent, session, box, context) => runAgentProgram(agent.installation.command, session, box, context),
}
