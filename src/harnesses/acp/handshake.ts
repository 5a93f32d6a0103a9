import type { ContentBlock, McpServer } from '@agentclientprotocol/sdk'
import type { JsonObject } from '../../contracts/json.ts'
import type { Agent } from '../../contracts/plan.ts'
import { asObject, asObjects, asText } from '../../input/json.ts'
import { version } from '../../input/own-package.ts'
import { modelIdOf, type Setup } from '../setup.ts'
import type { Connection } from './connection.ts'
import type { Launch } from './description.ts'

const PROTOCOL_VERSION = 1

export interface Opened {
  sessionId: string
  canClose: boolean
  version: string | undefined
}

/** Opens a session. The SDK checks no reply, so each is checked here. */
export async function handshake({ agent }: Connection, setup: Setup, { provides = [], meta }: Launch): Promise<Opened> {
  const hello = asObject(
    await agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: 'vitest-aec', version },
      // With notices on offer, an agent keeps its warnings out of its answer.
      clientCapabilities: { session: { notices: {} } },
    }),
  )
  if (hello.protocolVersion !== PROTOCOL_VERSION) {
    throw new Error(`it speaks ACP protocol ${JSON.stringify(hello.protocolVersion)}, not ${PROTOCOL_VERSION}`)
  }
  const cwd = setup.box.path(setup.session.scene.workspace.host)
  const mcpServers = provides.includes('tools') ? [] : stdioServers(setup)
  const session = asObject(await agent.request('session/new', { cwd, mcpServers, _meta: meta }))
  const sessionId = asText(session.sessionId)
  if (sessionId === null) throw new Error('its reply to session/new has no sessionId')
  const choice = provides.includes('model') ? null : modelChoice(session, setup.agent)
  if (choice) await agent.request('session/set_config_option', { sessionId, ...choice })
  return {
    sessionId,
    canClose: Boolean(asObject(asObject(hello.agentCapabilities).sessionCapabilities).close),
    version: asText(asObject(hello.agentInfo).version) ?? undefined,
  }
}

/** The instruction, then the skills: ACP has no word for them, and a skill that is never shown changes nothing. */
export function promptOf({ session, box }: Setup, { provides = [] }: Launch): (ContentBlock & { type: 'text' })[] {
  const skills = session.skills.map(
    ({ name, description, folder }) => `- ${name} (${box.path(folder)}/SKILL.md): ${description}`,
  )
  const list = skills.length > 0 && !provides.includes('skills') ? [`\n\nSkills:\n${skills.join('\n')}`] : []
  return [session.instruction, ...list].map((text) => ({ type: 'text', text }))
}

function stdioServers({ session }: Setup): McpServer[] {
  return session.scene.mcpServers.map(({ name, command: [command = '', ...args], env }) => ({
    name,
    command,
    args,
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
  }))
}

/** Agents name a model with or without its provider. One that offers no choice is left to its own settings. */
function modelChoice(session: JsonObject, agent: Agent): { configId: string; value: string } | null {
  const option = asObjects(session.configOptions).find(({ category }) => category === 'model')
  const { model } = agent
  if (!option || model === null) return null
  const offered = asObjects(option.options).flatMap((item) => (item.options ? asObjects(item.options) : [item]))
  const value = offered.some((item) => item.value === model) ? model : modelIdOf(agent)
  return option.currentValue === value ? null : { configId: String(option.id), value }
}
