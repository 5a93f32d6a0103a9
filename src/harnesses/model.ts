import type { ChatOptions, Message } from '../contracts/chat.ts'
import type { Harness, ModelAccess, Session, SessionEnd } from '../contracts/harness.ts'
import { text } from '../contracts/schema-parts.ts'
import { chatOptions } from '../contracts/scorer-schema.ts'
import { beginSession } from '../environments/agent-program.ts'
import { upstreamOf } from '../gateway/providers.ts'
import { ConfigError } from '../input/errors.ts'
import { thinkingLevelsOf } from '../providers/thinking.ts'
import { NOTHING_INSTALLED } from './free.ts'

/** What stands in the history for an empty reply, which providers refuse there. */
const NO_WORDS = '(no reply)'

/** The model by itself: one call with no tools, or one for each turn of a simulated user. */
export const model: Harness = {
  noProcess: true,
  converses: true,
  stateless: true,
  thinkingLevels: thinkingLevelsOf,
  options: { ...chatOptions, properties: { system: text, ...chatOptions.properties } },

  async preflight(agent) {
    const unused = (['command', 'mounts', 'network', 'secrets'] as const).find((key) => agent[key]?.length)
    if (unused) throw new ConfigError(`the "model" harness starts no program, so it takes no "${unused}"`)
    if (!upstreamOf(agent, false))
      throw new ConfigError('the "model" harness needs a "model" that the gateway can call, such as openai/gpt-5.5')
    return NOTHING_INSTALLED
  },

  async act(agent, session, _box, { evidence }) {
    const access = session.model as ModelAccess
    const { system, ...options } = agent.options as ChatOptions & { system?: string }
    const chat = { ...options, thinking: agent.thinking, system: withSkills(system, session) }
    const endSession = beginSession(session, evidence)
    access.traceCalls(session)
    const messages: Message[] = []
    const end: Omit<SessionEnd, 'sessions'> = { finalText: null, completion: null, providerError: null, exitCode: null }
    let said: string | null | undefined = session.instruction
    while (said) {
      messages.push({ role: 'user', content: said })
      const answer = await access.ask({ ...chat, messages })
      if ('failure' in answer) {
        end.completion = null
        break
      }
      end.finalText = answer.text
      end.completion = answer.completion
      messages.push({ role: 'assistant', content: answer.text.trim() ? answer.text : NO_WORDS })
      said = await session.user?.reply(answer.text)
    }
    return { ...end, sessions: [endSession(end.completion)] }
  },
}

/** It cannot open a file, so it is given the text of each skill's `SKILL.md`. */
function withSkills(system: string | undefined, { skills }: Session): string {
  return [system, ...skills.map(({ text }) => text.trim())].filter(Boolean).join('\n\n')
}
