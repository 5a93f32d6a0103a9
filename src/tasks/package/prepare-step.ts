import { join } from 'node:path'
import type { Bind } from '../../contracts/isolation.ts'
import type { TaskContext } from '../../contracts/task.ts'
import type { Step } from '../../contracts/task-toml.ts'
import { declaredEnv } from '../../environments/declared-env.ts'
import { awaitHealth, endOf } from '../../environments/health.ts'
import { type ProgramEnd, runProgram } from '../../environments/run-program.ts'
import type { PackageTurn } from './read-package.ts'

/** Harbor sets no limit, but an agent could leave something that makes a script hang. */
const SETUP_SECONDS = 3600
/** Copies the folder `$1` into the working directory. What is in the way goes first, so that no link is followed. */
const COPY = `to=$PWD; cd "$1" &&
find . -exec sh -c 'for path; do [ -d "$path" ] && [ ! -h "$path" ] && [ -d "$0/$path" ] && [ ! -h "$0/$path" ] || rm -rf "$0/$path"; done' "$to" {} + &&
cp -RP . "$to"`

/** Adds a step's `workdir/`, runs its `setup.sh`, and waits for its health check. Null, or what failed. */
export async function prepareStep(
  turn: PackageTurn,
  { healthCheck }: Step,
  context: TaskContext,
): Promise<string | null> {
  const { environment, evidence, secrets, signal } = context
  const { stepFiles, agent } = turn
  const log = evidence.log('setup.log')
  const variables = declaredEnv(turn.environment.env, secrets, (text) => environment.relocate(text), log)
  const run = async (
    command: string[],
    user: string | null,
    seconds: number,
    binds: Bind[] = [],
  ): Promise<ProgramEnd> => {
    const grants = {
      ...variables,
      binds,
      user,
      programs: [],
      mounts: [],
      network: [],
      internet: turn.environment.network,
    }
    const options = { stdout: log, stderr: log, input: '', signal, timeoutMs: seconds * 1000 }
    const box = await environment.openBox('agent', grants)
    const end = await runProgram(box, command, options)
    for (const address of box.reached) environment.reached.add(address)
    return end
  }

  // An earlier step's agent may have broken its image, and a harness that cannot start would void the trial.
  const shell = environment.image && (await run(['/bin/sh', '-c', ':'], agent.user, SETUP_SECONDS))
  if (shell && shell.code !== 0) return `its shell ${endOf(shell)}`
  if (stepFiles) {
    const { source, hasSetup } = stepFiles
    const { binds, release } = await environment.place({
      source,
      binds: [{ folder: 'workdir', at: '/aec/step', writable: false }],
    })
    const from = binds.map((bind) => environment.pathOf(bind))
    const copy = await run(['sh', '-c', COPY, 'sh', ...from], '0', SETUP_SECONDS, binds).finally(release)
    if (copy.code !== 0) return `the copy of its workdir/ ${endOf(copy)}`
    const script = join(environment.pathOf(environment.workspace), 'setup.sh')
    const setup = hasSetup && (await run(['bash', script], agent.user, SETUP_SECONDS))
    if (setup && setup.code !== 0) return `its setup.sh ${endOf(setup)}`
  }
  if (!healthCheck) return null
  const command = healthCheck.command.map((word) => environment.relocate(word))
  const last = await awaitHealth(healthCheck, (seconds) => run(command, agent.user, seconds), signal)
  return last && `its health check ${endOf(last)}`
}
