import { stringify } from 'smol-toml'
import type { SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import { asObject } from '../../input/json.ts'
import type { AcpDescription, Turn } from '../acp/description.ts'
import { Transcript } from '../acp/transcript.ts'
import { providerErrorFrom } from '../provider-error.ts'
import { modelIdOf } from '../setup.ts'

const OFF = { enabled: false }

export const codex: AcpDescription = {
  command: ['codex-acp'],
  package: '@agentclientprotocol/codex-acp',
  providers: ['openai', 'openrouter', 'openai-compatible'],
  // It writes titles with this.
  sideModels: ['openai/gpt-5.6-luna'],
  statesCost: false,
  skillsFolder: '.codex/skills',
  hides: ['.codex', '.agents'],
  thinkingLevels: () => ['off', 'minimal', 'low', 'medium', 'high', 'xhigh'],
  launch(setup) {
    const { agent, session } = setup
    const gateway = session.model && {
      name: 'gateway',
      base_url: session.model.baseUrl,
      env_key: session.model.keyVariable,
      wire_api: 'responses',
      request_max_retries: 2,
      stream_max_retries: 2,
    }
    const config = {
      model: modelIdOf(agent),
      model_reasoning_effort: agent.thinking === 'off' ? 'none' : agent.thinking,
      ...(gateway && { model_provider: 'gateway', model_providers: { gateway } }),
      web_search: agent.allow.hosted_tools.includes('web_search') ? 'live' : 'disabled',
      check_for_update_on_startup: false,
      project_doc_max_bytes: 0,
      // Otherwise the turn can begin before a world's tools are there.
      mcp_optional_startup_grace_ms: 30_000,
      analytics: OFF,
      feedback: OFF,
      features: { plugins: false, apps: false },
      skills: { bundled: OFF },
    }
    return {
      provides: ['model', 'thinking'],
      env: { INITIAL_AGENT_MODE: 'agent-full-access', NO_BROWSER: '1' },
      files: { '.codex/config.toml': stringify(config) },
      observer: new CodexTranscript(setup),
    }
  },
}

/** Codex words a failed turn as its answer, and ends it as usual. Only its thread's status tells them apart. */
class CodexTranscript extends Transcript {
  #failed = false

  override update(update: JsonObject): void {
    const { type } = asObject(asObject(asObject(update._meta).codex).threadStatus)
    if (type === 'systemError' || type === 'active') this.#failed = type === 'systemError'
    super.update(update)
  }

  override async finish(turn: Turn): Promise<SessionEnd> {
    if (!this.#failed || turn.interrupted) return super.finish(turn)
    const end = await super.finish({ ...turn, stopReason: null, trouble: turn.trouble ?? 'the turn failed' })
    return {
      ...end,
      finalText: null,
      providerError: end.providerError ?? providerErrorFrom(end.finalText ?? 'the turn failed'),
    }
  }
}
