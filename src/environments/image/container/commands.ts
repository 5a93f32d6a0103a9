import type { Log } from '../../../contracts/context.ts'
import type { Bind, Box } from '../../../contracts/isolation.ts'
import { type ProgramEnd, runProgram } from '../../run-program.ts'
import type { Container } from './container.ts'
import { TOOLS } from './kit.ts'
import { becoming, openPorts, spawnInside } from './program.ts'
import { quote } from './quote.ts'

const NOWHERE: Log = { write() {} }

/** A program of the task's own, or one of ours. It needs no shell in the image. */
export interface Command {
  words: string[]
  /** Null leaves it to the service and its image. */
  user?: string | null
  /** With these, it also gets the kit, starts in `/`, and is hidden from the container's other programs. */
  binds?: Required<Bind>[]
  seconds?: number
  log?: Log
  signal: AbortSignal
}

/** Runs a command to its end. What it leaves running stays. */
export async function runCommand(container: Container, command: Command): Promise<ProgramEnd> {
  const { words, binds, seconds, log = NOWHERE, signal } = command
  const { workdir, env } = container.plan
  const user = container.userOf(command.user)
  const isOurs = binds !== undefined
  const grants = isOurs ? { network: [] } : container.plan.grants
  await Promise.all([isOurs || container.readyForWork(), openPorts(container, grants)])
  const group = container.openGroup((outcome, address) => outcome === 'reached' && container.plan.reached.add(address))
  const args = ['--chdir', isOurs ? '/' : workdir]
  const setting = { ...grants, user, binds: binds ?? [], needsKit: isOurs, forScorer: isOurs, args }
  const box: Pick<Box, 'spawn' | 'processes' | 'close'> = {
    spawn: (words, options) => spawnInside(container, group, setting, words, options ?? {}),
    processes: group.processes,
    close: group.close,
  }
  return runProgram(box, [...becoming(container, user), ...words], {
    ...{ stdout: log, stderr: log, input: '', signal },
    env: isOurs ? {} : { HOME: user.home, ...env },
    timeoutMs: seconds && seconds * 1000,
  })
}

/** Runs shell commands as root on a container's files, with the kit's tools and these binds. */
export function runWithKit(
  container: Container,
  script: string,
  binds: Required<Bind>[],
  signal: AbortSignal,
): Promise<ProgramEnd> {
  const { kit } = container
  const tools = TOOLS.map((tool) => `${tool}() { ${quote(...kit.command(tool))} "$@"; }\n`).join('')
  const words = [...kit.command('bash'), '--norc', '-c', tools + script]
  return runCommand(container, { words, user: '0', binds, signal })
}
