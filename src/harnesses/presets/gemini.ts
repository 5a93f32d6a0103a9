import type { SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import { ConfigError } from '../../input/errors.ts'
import { asAmount, asObject } from '../../input/json.ts'
import type { AcpDescription, Turn } from '../acp/description.ts'
import { Transcript } from '../acp/transcript.ts'
import { modelIdOf } from '../setup.ts'

/** Names for which the CLI calls another model, and says nothing of it. */
const REPLACED: Record<string, string> = {
  'gemini-3-flash': 'gemini-3.8-flash',
  'gemini-3.5-flash': 'gemini-3.8-flash',
  'gemini-3.1-flash-lite': 'gemini-3.5-flash-lite',
  'gemini-3-pro-preview': 'gemini-3.1-pro-preview-customtools',
}
/** It compacts, mends edits and looks for loops with these. */
const SIDE_MODELS = [
  ...['gemini-3.8-flash', 'gemini-3-flash-preview', 'gemini-3.5-flash-lite', 'gemini-2.5-flash-lite'],
  ...['gemini-3-pro-preview', 'gemini-3.1-pro-preview', 'gemini-3.1-pro-preview-customtools'],
]

export const gemini: AcpDescription = {
  command: ['gemini'],
  package: '@google/gemini-cli',
  providers: ['google'],
  sideModels: SIDE_MODELS.map((id) => `google/${id}`),
  statesCost: false,
  skillsFolder: '.gemini/skills',
  hides: ['.gemini', '.agents', 'GEMINI.md'],
  // Earlier models take a number of tokens instead.
  thinkingLevels: (agent) => (/^gemini-[12]\./.test(modelIdOf(agent)) ? [] : ['minimal', 'low', 'medium', 'high']),
  async preflight(agent, found) {
    const id = modelIdOf(agent)
    if (found.version && Object.hasOwn(REPLACED, id))
      throw new ConfigError(
        `Gemini CLI calls "${REPLACED[id]}" when it is given "${id}". Name the model that it calls.`,
      )
    return found
  },
  launch(setup) {
    const { agent, session } = setup
    return {
      observer: new GeminiTranscript(setup),
      args: ['--acp', '--model', modelIdOf(agent), '--approval-mode', 'yolo'],
      provides: ['model', 'thinking'],
      // In a workspace that it does not trust, it runs no MCP tool and still ends its turn as usual.
      env: { GEMINI_CLI_NO_RELAUNCH: 'true', GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      files: {
        '.gemini/settings.json': {
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 3 },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          // It would download ripgrep.
          tools: { useRipgrep: false },
          skills: {
            disabled: ['skill-creator', 'antigravity-support'].filter(
              (own) => !session.skills.some(({ name }) => name === own),
            ),
          },
          ...(agent.thinking && { modelConfigs: { customOverrides: [thinkingOverride(agent)] } }),
          advanced: { ignoreLocalEnv: true },
          ...(session.model && { security: { auth: { selectedType: 'gemini-api-key' } } }),
        },
      },
    }
  },
}

function thinkingOverride(agent: AgentSettings): JsonObject {
  const thinkingConfig = { thinkingLevel: agent.thinking?.toUpperCase() }
  return { match: { model: modelIdOf(agent) }, modelConfig: { generateContentConfig: { thinkingConfig } } }
}

class GeminiTranscript extends Transcript {
  /** Only a call's id has the tool's name, and only its title says what it was given. */
  override update(update: JsonObject): void {
    const name = /^(.+?)__/.exec(String(update.toolCallId))?.[1]
    const { title, rawInput } = update
    super.update(name && title ? { ...update, name, rawInput: rawInput ?? { title } } : update)
  }

  /** Its count of input includes the cached tokens. */
  override finish(turn: Turn): Promise<SessionEnd> {
    const usage = asObject(turn.response?.usage)
    const input = asAmount(usage.inputTokens)
    if (input === null) return super.finish(turn)
    const inputTokens = input - (asAmount(usage.cachedReadTokens) ?? 0)
    return super.finish({ ...turn, response: { ...turn.response, usage: { ...usage, inputTokens } } })
  }
}
