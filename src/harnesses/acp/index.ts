import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Harness } from '../../contracts/harness.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import { THINKING_LEVELS } from '../../contracts/providers.ts'
import { seconds, text } from '../../contracts/schema-parts.ts'
import { linkSkills } from '../../evidence/install-skills.ts'
import { ConfigError } from '../../input/errors.ts'
import { asText } from '../../input/json.ts'
import { findPackage, findProgram } from '../program.ts'
import type { Setup } from '../setup.ts'
import { hideWorkspaceSettings } from '../workspace-settings.ts'
import { converse } from './conversation.ts'
import type { AcpDescription, Launch } from './description.ts'

/** The harness of an ACP agent. With an empty description, it runs any agent from its `command`. */
export function acpHarness(description: AcpDescription): Harness {
  const { skillsFolder, providers, sideModels, statesCost } = description
  return {
    options: optionsSchema({ auth_method: text, session_mode: text, ...description.options }),
    scansSkills: description.scansSkills ?? skillsFolder !== undefined,
    sideModels,
    statesCost,
    thinkingLevels: description.thinkingLevels ?? (() => THINKING_LEVELS),
    converses: true,
    // The agent says which it takes as it starts, before it is prompted.
    mcpTransports: () => ['stdio', 'http', 'sse'],
    async preflight(agent) {
      if (providers) checkProvider(agent, providers)
      const found = findProgram(agent, ...(description.command ?? []))
      const own = description.package ? findPackage(found.programs, ({ name }) => name === description.package) : null
      found.version = asText(own?.manifest.version)
      return (await description.preflight?.(agent, found)) ?? found
    },
    async act(agent, session, box, context) {
      const setup = { agent, session, box, context }
      const launch = (await description.launch?.(setup)) ?? {}
      await furnishHome(setup, launch, skillsFolder)
      const provides = [...(launch.provides ?? []), ...(skillsFolder ? (['skills'] as const) : [])]
      const restoreWorkspace = await hideWorkspaceSettings(setup, description.hides ?? [])
      try {
        // The suite's own variables come last, so that it can undo any one setting.
        return await converse(setup, { ...launch, provides, env: omit(launch.env, agent.env) })
      } finally {
        await box.close()
        await restoreWorkspace()
      }
    },
  }
}

/** The schema of a harness's `options`: its own, and the one that every conversation reads. */
export function optionsSchema(own: Record<string, object>): Harness['options'] {
  return { type: 'object', additionalProperties: false, properties: { idle_timeout: seconds, ...own } }
}

function checkProvider({ model, harness }: AgentSettings, providers: string[]): void {
  if (providers.some((provider) => model?.startsWith(`${provider}/`))) return
  const found = model ? `, not "${model}"` : ''
  throw new ConfigError(`the "${harness}" harness needs a "model" of ${providers.join(' or ')}${found}`)
}

async function furnishHome({ session, box }: Setup, { files = {} }: Launch, skillsFolder?: string): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    const file = join(box.home, name)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content))
  }
  if (skillsFolder) await linkSkills(session.skills, box.home, skillsFolder)
}

function omit(env: Launch['env'] = {}, taken: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !(name in taken)))
}
