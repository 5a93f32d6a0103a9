import type { TaskSettings } from '../contracts/task-schema.ts'
import type { OwnService } from '../contracts/workspace.ts'
import { chooseIsolation } from '../environments/index.ts'
import type { SuitePlanning } from './planning.ts'

/** In the order in which they are written, and so started. */
export function planServices({ services = {} }: TaskSettings): OwnService[] {
  return Object.entries(services).map(([name, { command, ready = null, env = {} }]) => ({
    ...{ name, command, ready },
    env: Object.fromEntries(Object.entries(env).map(([key, value]) => [key, String(value)])),
  }))
}

/** On the host's own network, trials would share one server, or take one of the user's for theirs. */
export async function servicesRefusal(services: OwnService[], { declaration }: SuitePlanning): Promise<string | null> {
  if (services.length === 0) return null
  // The suite reports an isolation that cannot start.
  const isolation = await chooseIsolation([declaration.config.isolation ?? 'sandbox'].flat()).catch(() => null)
  if (!isolation || isolation.mode === 'linux_sandbox') return null
  return `its "services" need a network of their own, which only the Linux sandbox and images have, and "isolation" is ${isolation.mode}`
}
