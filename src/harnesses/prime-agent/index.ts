import type { Harness } from '../../contracts/harness.ts'
import { awaitSession } from '../../validity/invalid-trial.ts'
import { acpHarness, optionsSchema } from '../acp/index.ts'
import { beginRefinement } from '../refinement/index.ts'
import { hideWorkspaceSettings } from '../workspace-settings.ts'
import { Account } from './account.ts'
import { runAcpMode } from './acp-mode.ts'
import { runJsonMode } from './json-mode.ts'
import { CONFIG_FOLDER, prepareLaunch } from './launch.ts'
import { primeOptions } from './options.ts'
import { kernelFaultOf } from './outcome.ts'
import { inspectPrime } from './preflight.ts'

export const primeAgent: Harness = {
  ...acpHarness({ command: ['prime-agent'], scansSkills: true, preflight: inspectPrime }),
  options: optionsSchema(primeOptions),
  mcpTransports: ({ installation }) => (installation.details?.takesMcp ? ['stdio', 'http'] : []),

  async act(agent, session, box, context) {
    const setup = { agent, session, box, context }
    const { interactive, mcpServers } = session.scene
    const mode =
      agent.options.mode === 'json' && !interactive && !session.user && mcpServers.length === 0 ? 'json' : 'acp'
    const launch = prepareLaunch(setup)
    const endRefinement = beginRefinement(setup, CONFIG_FOLDER)
    const restoreWorkspace = await hideWorkspaceSettings(setup, ['.prime'])
    const account = new Account(setup, mode)
    try {
      const { end, fault } = await awaitSession((mode === 'acp' ? runAcpMode : runJsonMode)(setup, launch, account))
      await account.keep(end)
      const drift = await endRefinement(account.refined)
      const invalid = fault ?? kernelFaultOf(account, agent) ?? drift
      if (invalid) throw invalid.during(end)
      return end
    } finally {
      await box.close()
      await account.close()
      await restoreWorkspace()
    }
  },
}
