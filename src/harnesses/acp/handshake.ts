import type { ContentBlock } from '@agentclientprotocol/sdk'
import { asObject, asText } from '../../input/json.ts'
import { version } from '../../input/own-package.ts'
import type { Setup } from '../setup.ts'
import { Authentication } from './authentication.ts'
import type { Connection } from './connection.ts'
import type { Launch } from './description.ts'
import { offerServers } from './mcp-servers.ts'
import { chooseMode } from './mode.ts'
import type { ModelChoice } from './model.ts'
import { Selectors } from './selectors.ts'
import { chooseThinking } from './thinking.ts'

const PROTOCOL_VERSION = 1

export interface Opened {
  sessionId: string
  canClose: boolean
  authentication: Authentication
  version: string | undefined
}

/** Opens a session. The SDK checks no reply, so each is checked here. */
export async function handshake(
  connection: Connection,
  setup: Setup,
  { provides = [], meta }: Launch,
  modelChoice: ModelChoice,
): Promise<Opened> {
  const { agent } = connection
  const { auth_method, session_mode } = setup.agent.options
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
  const authentication = new Authentication(connection, hello)
  if (auth_method) await authentication.use(String(auth_method))
  const cwd = setup.box.path(setup.session.scene.workspace.host)
  const offered = setup.session.scene.mcpServers.filter(({ name }) => name !== 'world' || !provides.includes('tools'))
  const mcpServers = offerServers(offered, hello)
  const session = asObject(
    await authentication.send(() => agent.request('session/new', { cwd, mcpServers, _meta: meta })),
  )
  const sessionId = asText(session.sessionId)
  if (sessionId === null) throw new Error('its reply to session/new has no sessionId')
  const selectors = new Selectors(connection, session)
  // The mode goes first, since a mode may bring a model of its own.
  await chooseMode(selectors, asText(session_mode))
  if (!provides.includes('model')) await modelChoice.choose(selectors)
  if (setup.agent.thinking && !provides.includes('thinking')) await chooseThinking(selectors, setup.agent.thinking)
  return {
    sessionId,
    authentication,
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
