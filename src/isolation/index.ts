import { ConfigError, messageOf } from '../contracts/errors.ts'
import type { Isolation, IsolationMode } from '../contracts/isolation.ts'

export { installationOf } from './installation/index.ts'
export { editableSourcesOf, isRuntime } from './installation/runtime.ts'
export { removeSoon } from './launcher/client.ts'
export { removeTree } from './remove-tree.ts'
export { scratchRoot } from './scratch.ts'

interface Mode {
  name: IsolationMode
  /** The system whose own sandbox this is. */
  platform?: NodeJS.Platform
  /** `start` rejects, saying what would fix it, where the mode cannot run. */
  load(): Promise<{ start(): Promise<Isolation> }>
}

const MODES: Mode[] = [
  { name: 'linux_sandbox', platform: 'linux', load: () => import('./linux/index.ts') },
  { name: 'macos_sandbox', platform: 'darwin', load: () => import('./macos/index.ts') },
  { name: 'development_same_user', load: () => import('./same-user/index.ts') },
]

const started = new Map<Mode, Promise<Isolation>>()

/** The first of the wanted modes that this machine offers. A sandbox has then passed its self-test. */
export async function chooseIsolation(wanted: ('sandbox' | IsolationMode)[]): Promise<Isolation> {
  const faults: string[] = []
  for (const name of wanted) {
    const mode = MODES.find((mode) => (name === 'sandbox' ? mode.platform === process.platform : mode.name === name))
    try {
      if (!mode || (mode.platform ?? process.platform) !== process.platform) {
        throw new Error(`it does not exist on ${process.platform}.`)
      }
      return await startOnce(mode)
    } catch (error) {
      faults.push(`isolation "${mode?.name ?? name}" cannot start: ${messageOf(error)}`)
    }
  }
  const fallback =
    'To run with no sandbox, and so with no benchmark-valid trial, set "isolation: development_same_user".'
  throw new ConfigError([...faults, fallback].join('\n'))
}

function startOnce(mode: Mode): Promise<Isolation> {
  const isolation = started.get(mode) ?? mode.load().then(({ start }) => start())
  started.set(mode, isolation)
  return isolation
}
