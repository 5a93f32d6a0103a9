import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { AGENT_PROGRAM, type AgentOptions, agentOptionsSchema, KEEP_JOBS } from '../../contracts/built-in-agent.ts'
import type { Harness, Installation } from '../../contracts/harness.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import { PROVIDERS } from '../../contracts/providers.ts'
import { upstreamOf } from '../../gateway/providers.ts'
import { ConfigError } from '../../input/errors.ts'
import { ownPath, version } from '../../input/own-package.ts'
import { thinkingLevelsOf } from '../../providers/thinking.ts'
import { awaitSession } from '../../validity/invalid-trial.ts'
import { converse } from '../acp/conversation.ts'
import type { Launch } from '../acp/description.ts'
import { acpHarness, optionsSchema } from '../acp/index.ts'
import { beginRefinement, refinementMode, refinementOptions, withCandidate } from '../refinement/index.ts'
import { logsOf, type Setup } from '../setup.ts'
import { priceFor, ReportObserver } from './observer.ts'

/** The agent's own folder, below the session's state. */
const HOME = 'agent'

/** In a suite, `thinking` is a key of the agent. */
const { thinking: _, ...ownOptions } = agentOptionsSchema.properties

export const rlm: Harness = {
  ...acpHarness({
    command: [process.execPath, ownPath(AGENT_PROGRAM)],
    providers: PROVIDERS,
    statesCost: false,
    thinkingLevels: thinkingLevelsOf,
    preflight,
  }),
  options: optionsSchema({ ...ownOptions, ...refinementOptions }),

  async act(agent, session, box, context) {
    const setup = { agent, session, box, context }
    const keyFile = join(session.state, 'key')
    const endRefinement = beginRefinement(setup, HOME)
    // The agent has read its key by the time that it is prompted, and none of the model's code has run.
    const observer = new ReportObserver(setup, await priceFor(setup), () => rmSync(keyFile, { force: true }))
    const { end, fault } = await awaitSession(converse(setup, { ...launchOf(setup, keyFile), observer }))
    const drift = await endRefinement(false)
    const invalid = fault ?? drift
    if (invalid) throw invalid.during(end)
    return end
  },
}

async function preflight(agent: AgentSettings, found: Installation): Promise<Installation> {
  const mode = refinementMode(agent)
  if (agent.command) throw new ConfigError('the "rlm" harness takes no "command"')
  if (mode !== 'capture' && (agent.options as AgentOptions).features?.memory === false)
    throw new ConfigError(`"refinement: ${mode}" needs the feature "memory"`)
  return withCandidate(agent, { ...found, version })
}

/** The token goes by a file: any process can read the environment that another of its user's started with. */
function launchOf({ agent, session, box }: Setup, keyFile: string): Launch {
  const { model } = session
  const { thinking } = agent
  const { idle_timeout, candidate, ...given } = agent.options
  // Behind the gateway the agent cannot tell OpenAI itself from a server that has only chat completions.
  const isOpenAi = upstreamOf(agent, false)?.baseUrl.startsWith('https://api.openai.com/')
  const options: AgentOptions = {
    ...(isOpenAi && { openai_api: 'responses' }),
    ...(thinking && { thinking }),
    ...given,
  }
  if (model) writeFileSync(keyFile, model.token, { mode: 0o600 })
  const flags = {
    model: agent.model,
    'base-url': model?.baseUrl,
    'key-file': model && box.path(keyFile),
    options: Object.keys(options).length > 0 && JSON.stringify(options),
    state: box.path(join(session.state, HOME)),
    trace: session.id,
  }
  return {
    args: Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}`, value] : [])),
    env: {
      ...Object.fromEntries(model?.tokenVariables.map((name) => [name, '']) ?? []),
      ...(box.keepsProcesses && { [KEEP_JOBS]: '1' }),
    },
    logs: logsOf('rlm', session),
    // With only a shell, it plays a world with the command `aec-world`.
    provides:
      options.features?.repl === false && session.scene.interactive
        ? ['model', 'thinking', 'tools']
        : ['model', 'thinking'],
  }
}
