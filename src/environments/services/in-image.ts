import type { OwnService } from '../../contracts/workspace.ts'
import { runCommand } from '../image/container/commands.ts'
import { Container } from '../image/container/container.ts'
import type { PodOptions } from '../image/pod/pod.ts'
import { type RunningService, type ServicePlace, startService } from './start.ts'

/** Starts each service in a container that begins as `main` did and has its network, and adds that to the pod's. */
export async function startOwnServices(
  services: OwnService[],
  containers: Map<string, Container>,
  options: Pick<PodOptions, 'evidence' | 'signal'>,
): Promise<RunningService[]> {
  const running: RunningService[] = []
  const { plan, holder } = containers.get('main') as Container
  for (const service of services) {
    const container = await Container.start({
      ...plan,
      service: { ...plan.service, volumes: [] },
      env: { ...plan.env, ...service.env },
      grants: { network: [], internet: [] },
      ...{ joins: holder, sharesNetwork: true, from: null, removes: [] },
    })
    containers.set(`services/${service.name}`, container)
    const place: ServicePlace = {
      processes: () => container.processes(),
      run: (words, more) => runCommand(container, { words, ...more }),
    }
    running.push(await startService(service, place, { ...options, network: holder.init }))
  }
  return running
}
