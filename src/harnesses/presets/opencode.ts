import { randomUUID } from 'node:crypto'
import { realpathSync } from 'node:fs'
import { basename } from 'node:path'
import which from 'which'
import type { ModelAccess } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { Provider } from '../../contracts/providers.ts'
import { ConfigError } from '../../input/errors.ts'
import type { AcpDescription } from '../acp/description.ts'
import { readAgentFile } from '../agent-files.ts'

const OFF = [
  'AUTOUPDATE',
  'MODELS_FETCH',
  'LSP_DOWNLOAD',
  'DEFAULT_PLUGINS',
  'PROJECT_CONFIG',
  'CLAUDE_CODE',
  'EXTERNAL_SKILLS',
]
/** Its libraries want the API's version in the address. */
const VERSIONS: Partial<Record<Provider, string>> = { anthropic: '/v1', google: '/v1beta' }

export const opencode: AcpDescription = {
  command: ['opencode'],
  package: 'opencode-ai',
  sideModels: [],
  skillsFolder: '.config/opencode/skills',
  async preflight(agent, found) {
    const ripgrep = which.sync('rg', { path: agent.env.PATH, nothrow: true })
    if (ripgrep) return { ...found, programs: [...found.programs, ripgrep] }
    // It would download ripgrep, and in a sandbox its search and skill tools would then fail in every trial.
    if (found.version || isOwnBuild(found.command[0] ?? ''))
      throw new ConfigError('OpenCode needs ripgrep to search and to load skills. Install it, so that "rg" is on PATH.')
    return found
  },
  launch({ agent, session, context }) {
    // It listens on a port, which other programs can reach where there is no sandbox.
    const password = randomUUID()
    context.evidence.addSecret(password)
    // Its own account holds only its last call.
    context.meter.markIncomplete('agent')
    const config = {
      ...(agent.model && { model: agent.model, small_model: agent.model }),
      share: 'disabled',
      permission: 'allow',
      agent: { title: { disable: true } },
      ...(session.model && providerOf(session.model)),
    }
    return {
      args: ['acp'],
      provides: ['model'],
      env: {
        ...Object.fromEntries(OFF.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
        OPENCODE_PURE: '1',
        // It would install a plugin package as it starts.
        npm_config_offline: 'true',
        OPENCODE_SERVER_PASSWORD: password,
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      },
    }
  },
}

/** A script that only acts like OpenCode needs no ripgrep. */
function isOwnBuild(executable: string): boolean {
  return basename(executable) === 'opencode' && readAgentFile(realpathSync(executable), 2).toString() !== '#!'
}

function providerOf({ provider, id, baseUrl, keyVariable }: ModelAccess): JsonObject {
  const settings = {
    ...(provider === 'openai-compatible' && { npm: '@ai-sdk/openai-compatible' }),
    options: { baseURL: baseUrl + (VERSIONS[provider] ?? ''), apiKey: `{env:${keyVariable}}` },
    models: { [id]: {} },
  }
  return { enabled_providers: [provider], provider: { [provider]: settings } }
}
