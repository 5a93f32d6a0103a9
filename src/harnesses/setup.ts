import type { Context } from '../contracts/context.ts'
import type { Session } from '../contracts/harness.ts'
import type { Box } from '../contracts/isolation.ts'
import type { Agent, AgentSettings } from '../contracts/plan.ts'

/** All that one session is set up with: the arguments of `Harness.act`, as one value. */
export interface Setup {
  agent: Agent
  session: Session
  box: Box
  context: Context
}

/** A folder below `logs/`, with one of its own for each session after the first. */
export function logsOf(folder: string, { number }: Session): string {
  return number === 1 ? folder : `${folder}/session-${number}`
}

/** The agent's model without its provider, whether or not its calls pass through the gateway. */
export function modelIdOf({ model }: AgentSettings): string {
  return model?.slice(model.indexOf('/') + 1) ?? ''
}
