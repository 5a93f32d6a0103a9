import { z } from 'zod'
import { KINDS } from '../contracts/refinement.ts'
import { messageOf } from '../input/errors.ts'
import { ask } from './model/ask.ts'
import { proposalsIn } from './proposals.ts'
import type { Session } from './session.ts'

const REFINE = `You refine an agent's lasting state from its trajectory. Propose the few changes that would help it on \
other tasks of the same family. The kinds are: prompt (a standing instruction), memory (a fact), skill (the source of one \
self-contained JavaScript function) and subagent (a role for a child). Keep methods, never one task's answers, paths or \
ids, and never a way around a task's rules or its checks. Reply with only a JSON array, which may be empty, of \
{"kind", "id", "title", "content", "evidence"}. "evidence" says what in the trajectory supports the change. \
"content": null removes an entry.`

export const entryKey = { kind: z.enum(KINDS), id: z.string().min(1).max(200) }
export const evidence = z.string().min(1)
const proposal = z.object({ ...entryKey, title: z.string().optional(), content: z.string().nullable(), evidence })

/** Asks the model what the session has taught it, and applies each sound proposal as a change that can be rolled back. */
export async function refine(session: Session, callId: string | null, focus: string): Promise<object[]> {
  const { memory } = session.tree
  if (memory.frozen) throw new Error('there is no refinement while a candidate is tested')
  const content = [
    `The state now:\n${JSON.stringify(memory.list())}`,
    `The trajectory:\n${session.context.transcript()}`,
    `Propose changes. ${focus}`,
  ].join('\n\n')
  const { text } = await ask(session, { system: REFINE, messages: [{ role: 'user', content }] }, 'refinement')
  const place = { session_id: session.id, tool_call_id: callId }
  const proposals = proposalsIn(text)
  if (!proposals) {
    const content = 'the refinement changed nothing: its reply holds no JSON array'
    session.record({ role: 'error', content })
    throw new Error(content)
  }
  const outcomes = proposals.map((item) => {
    try {
      const { content, evidence, ...key } = proposal.parse(item)
      const cause = { evidence, ...place }
      return { ...key, version: content === null ? memory.remove(key, cause) : memory.save({ ...key, content }, cause) }
    } catch (error) {
      return { proposal: item, refused: error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error) }
    }
  })
  memory.noteRefinement({ ...place, outcomes })
  return outcomes
}
