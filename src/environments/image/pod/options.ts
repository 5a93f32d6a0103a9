import type { EnvironmentOptions } from '../../../contracts/environment.ts'
import { trace } from '../../../files/paths.ts'
import { resourcesFor } from '../../limits/capacity.ts'
import { guestsOf } from '../box/guests.ts'
import { HOST } from '../box/starters.ts'
import type { PodOptions, PodPlan } from './pod.ts'

export interface PodChoices extends Pick<PodOptions, 'from' | 'removes'> {
  /** False for the pod of a separate verifier. */
  hasAgent: boolean
}

/** What an attempt's grants mean for one of its pods. `internet` is what its scorers may reach. */
export async function podOptions(
  { settings, bansNetwork }: PodPlan,
  { scratch, hidden, resources, agentGrants, scorerGrants, evidence, signal, reached }: EnvironmentOptions,
  { hasAgent, from, removes, internet }: PodChoices & { internet: string[] },
): Promise<PodOptions> {
  const grants = [{ mounts: scorerGrants.mounts, programs: [] }, ...(hasAgent ? [agentGrants] : [])]
  const guests = await Promise.all(grants.map((granted) => guestsOf({ ...granted, hidden, binds: [] })))
  const { memory, disk, cpus } = resourcesFor({ ...resources, ...settings.resources })
  return {
    ...{ scratch, evidence, signal, reached, from, removes },
    resources: hasAgent ? resources : { ...resources, memory, disk, cpus },
    links: Object.assign({}, ...guests.map(({ links }) => links)),
    mounts: grants.flatMap(({ mounts }) => mounts.map((mount) => trace(mount).real)),
    scorersMounts: scorerGrants.mounts
      .filter((mount) => !guests[1]?.canRead(mount))
      .flatMap((mount) => [HOST + mount, HOST + trace(mount).real]),
    scorerGrants: { network: scorerGrants.network, internet },
    // Services are by the verifier's author, and must be the same for every arm.
    network: bansNetwork ? [] : scorerGrants.network,
    secrets: hasAgent ? agentGrants.secrets : scorerGrants.secrets,
  }
}
