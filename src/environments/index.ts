import { type ChosenMode, ISOLATION_MODES, type Isolation } from '../contracts/isolation.ts'
import { ConfigError, messageOf } from '../input/errors.ts'

export { installationOf } from './installation/index.ts'
export { removeSoon } from './launcher/client.ts'
export { scratchRoot } from './scratch.ts'

/** What the `index.ts` in a mode's folder exports. */
interface Mode {
  /** The system whose own sandbox this is. */
  platform?: NodeJS.Platform
  /** Rejects, saying what would fix it, where the mode cannot run. */
  start(): Promise<Isolation>
}

const MODES: Record<ChosenMode, () => Promise<Mode>> = {
  linux_sandbox: () => import('./linux/index.ts'),
  macos_sandbox: () => import('./macos/index.ts'),
  development_same_user: () => import('./same-user/index.ts'),
}

const started = new Map<ChosenMode, Promise<Isolation>>()

/** The first of the wanted modes that this machine offers. A sandbox has then passed its self-test. */
export async function chooseIsolation(wanted: ('sandbox' | ChosenMode)[]): Promise<Isolation> {
  const faults: string[] = []
  for (const choice of wanted) {
    const name = choice === 'sandbox' ? await ownSandbox() : choice
    try {
      if (!name) throw absent()
      const isolation = started.get(name) ?? startMode(name)
      started.set(name, isolation)
      return await isolation
    } catch (error) {
      faults.push(`isolation "${name ?? choice}" cannot start: ${messageOf(error)}`)
    }
  }
  const fallback =
    'To run with no sandbox, and so with no benchmark-valid trial, set "isolation: development_same_user". Do that only for a script that you trust: a model could then read, change and send whatever you can.'
  throw new ConfigError([...faults, fallback].join('\n'))
}

async function ownSandbox(): Promise<ChosenMode | undefined> {
  for (const name of ISOLATION_MODES) if ((await MODES[name]()).platform === process.platform) return name
  return undefined
}

async function startMode(name: ChosenMode): Promise<Isolation> {
  const { platform = process.platform, start } = await MODES[name]()
  if (platform !== process.platform) throw absent()
  return start()
}

function absent(): Error {
  return new Error(`it does not exist on ${process.platform}.`)
}
