import type { AnswerFile, EnvironmentPlan, Source } from '../contracts/environment.ts'
import type { OwnService } from '../contracts/workspace.ts'
import { StagedEnvironment } from '../environments/host/staged.ts'
import { HostServices } from '../environments/services/on-host.ts'
import { HostWorkspace } from '../environments/workspace/on-host.ts'
import type { SuitePlanning } from './planning.ts'
import type { PlannedWorkspace } from './workspace.ts'

interface HostPlace {
  /** The files themselves, or how to make them. Plans with the same digest are made once. */
  workspace: Source | PlannedWorkspace
  workdir: string
  answer: AnswerFile | null
  services: OwnService[]
}

/** The host's tools, with a workspace and perhaps services. */
export function hostPlace(
  { workspace, workdir, answer, services }: HostPlace,
  planning: SuitePlanning,
): EnvironmentPlan {
  const files =
    'plan' in workspace
      ? planning.once(`host workspace ${workspace.digest} ${workdir}`, () => new HostWorkspace(workspace.plan, workdir))
      : workspace
  return {
    kind: 'host',
    hosts: services.length > 0 ? ['localhost', '[::1]'] : [],
    async open(options) {
      const source = files instanceof HostWorkspace ? await files.source(options) : files
      const running = services.length > 0 ? await HostServices.start(services, source, workdir, options) : null
      const isolation = running?.isolation ?? options.isolation
      return StagedEnvironment.open({ source, workdir, answer, services: running }, { ...options, isolation }).catch(
        (error: unknown) => {
          running?.close()
          throw error
        },
      )
    },
  }
}
