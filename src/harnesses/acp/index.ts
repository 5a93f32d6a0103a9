import type { Harness } from '../../contracts/harness.ts'
import { findProgram } from '../program.ts'
import { converse } from './conversation.ts'
import type { AcpDescription } from './description.ts'

const idle_timeout = { type: 'number', exclusiveMinimum: 0, expected: 'a number of seconds above 0' }

/** The harness of an ACP agent. With an empty description, it runs any agent from its `command`. */
export function acpHarness(description: AcpDescription): Harness {
  return {
    options: { type: 'object', additionalProperties: false, properties: { idle_timeout, ...description.options } },
    scansSkills: description.scansSkills,
    async preflight(agent) {
      const found = findProgram(agent, ...(description.command ?? []))
      return description.preflight?.(agent, found) ?? found
    },
    act(agent, session, box, context) {
      const run = { agent, session, box, context }
      return converse(run, description.launch?.(run) ?? {})
    },
  }
}
