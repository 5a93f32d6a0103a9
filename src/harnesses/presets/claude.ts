import type { AcpDescription } from '../acp/description.ts'
import { modelIdOf } from '../setup.ts'

const SMALL_MODEL = 'claude-haiku-4-5'

export const claude: AcpDescription = {
  command: ['claude-agent-acp'],
  package: '@agentclientprotocol/claude-agent-acp',
  providers: ['anthropic'],
  sideModels: [`anthropic/${SMALL_MODEL}`, `anthropic/${SMALL_MODEL}-20251001`],
  skillsFolder: '.claude/skills',
  // The adapter reads the workspace's settings itself, whatever `settingSources` says.
  hides: ['.claude'],
  thinkingLevels: () => ['low', 'medium', 'high', 'xhigh', 'max'],
  launch: ({ agent, session }) => ({
    provides: ['model'],
    meta: {
      claudeCode: {
        options: {
          settingSources: ['user'],
          // Without a title it asks a model for one, in a call that may outlast the session and lose its usage.
          title: 'Trial',
          disallowedTools: session.model && agent.allow.hosted_tools.length === 0 ? ['WebSearch'] : [],
        },
      },
    },
    env: {
      ANTHROPIC_MODEL: modelIdOf(agent),
      // A subagent that asks for a family gets the agent's own model.
      ANTHROPIC_DEFAULT_OPUS_MODEL: modelIdOf(agent),
      ANTHROPIC_DEFAULT_SONNET_MODEL: modelIdOf(agent),
      ANTHROPIC_DEFAULT_HAIKU_MODEL: SMALL_MODEL,
      CLAUDE_CODE_MAX_RETRIES: '4',
      // Otherwise a world's tools hide behind a search.
      ENABLE_TOOL_SEARCH: 'false',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      CLAUDE_CODE_DISABLE_BUNDLED_SKILLS: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  }),
}
