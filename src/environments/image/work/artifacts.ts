import { mkdirSync } from 'node:fs'
import { join, posix } from 'node:path'
import type { Evidence } from '../../../contracts/context.ts'
import type { Artifact, CollectHook } from '../../../contracts/task-toml.ts'
import { offThread } from '../../../files/off-thread.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { endOf } from '../../health.ts'
import { runCommand, runWithKit } from '../container/commands.ts'
import type { Container } from '../container/container.ts'
import { quote } from '../container/quote.ts'
import type { Pod } from '../pod/pod.ts'

const COPY = '/aec/copy'
/** Every task has this one. */
export const LOGGED: Artifact = { source: '/logs/artifacts', destination: null, exclude: [], service: 'main' }

const cleaner = offThread<typeof import('./clean-copy.ts')>('environments/image/work/clean-copy.ts')

export interface Collection {
  hooks: CollectHook[]
  artifacts: Artifact[]
  /** True to end the programs of `main` before the sidecars are read, so that the agent's cannot change them. */
  stopsMain: boolean
  /** A new host folder. It gets a numbered folder for each artifact. */
  folder: string
  evidence: Pick<Evidence, 'log'>
  signal: AbortSignal
}

/** Runs a task's collect hooks and copies its artifacts out: first those of `main`, and then the sidecars'. */
export async function collect(pod: Pod, collection: Collection): Promise<void> {
  const { hooks, artifacts, folder, evidence, signal } = collection
  const log = evidence.log('collect.log')
  mkdirSync(folder)
  for (const isMain of [true, false]) {
    const isDue = ({ service }: { service: string }): boolean => (service === 'main') === isMain
    for (const { command, service, seconds, user } of hooks.filter(isDue)) {
      const words = [isMain ? 'bash' : 'sh', '-c', command]
      const end = await runCommand(pod.containers.get(service) as Container, {
        words,
        user,
        seconds,
        log,
        signal,
      })
      if (end.code !== 0) log.write(`A hook in "${service}" ${endOf({ ...end, errorTail: '' })}\n`)
    }
    for (const [index, artifact] of artifacts.entries()) {
      const container = pod.containers.get(artifact.service) as Container
      if (isDue(artifact)) await copyOut(container, artifact, join(folder, String(index)), signal)
    }
    if (isMain && collection.stopsMain) await pod.main.endAll()
  }
}

/**
 * Copies a file or a folder of a container into the new host folder `to`, under its own name, if it is there. Special
 * files and links that lead out of it are left behind. So is a link to the root or to our own folders, which hold the copy.
 */
export async function copyOut(
  container: Container,
  { source, exclude }: Pick<Artifact, 'source' | 'exclude'>,
  to: string,
  signal: AbortSignal,
): Promise<void> {
  const { dir, base } = posix.parse(posix.resolve(container.plan.workdir, source))
  const excluded = quote(...exclude.map((pattern) => `--exclude=${pattern}`))
  mkdirSync(to)
  const script = `
    unpack() { tar -C "$1" -xf - --no-same-owner --no-same-permissions; }
    cd ${quote(dir)} && set -- ./${quote(base)} || exit
    case $(cd -P "$1" 2>/dev/null && pwd)/ in // | /aec/* | /proc/*) exit ;; esac
    if [[ -d $1 ]]; then mkdir ${COPY}/"$1" && tar -C "$1" -cSf - ${excluded} . | unpack ${COPY}/"$1"
    else tar -cSf - "$1" | unpack ${COPY}; fi
    chmod -R u+rwX ${COPY}`
  await runWithKit(container, script, [{ host: to, at: COPY, writable: true }], signal)
  await cleaner.cleanCopy(to)
}

/** Puts each copy that `collect` has made at its path in another container, in place of what is there. */
export async function copyIn(
  container: Container,
  paths: string[],
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const steps = paths.map((path, index) => {
    const copy = quote(`${COPY}/${index}/${posix.basename(path)}`)
    return `
    set -- ${copy} ${quote(path, posix.dirname(path))}
    if [[ -d $1 ]]; then mkdir -p "$2" && find "$2/" -mindepth 1 -delete; cp -RP --preserve=mode,timestamps,links "$1/." "$2" && chmod 777 "$2"
    elif [[ -e $1 ]]; then mkdir -p "$3" && cp -f --preserve=mode,timestamps "$1" "$2"; fi`
  })
  const end = await runWithKit(container, steps.join(''), [{ host: folder, at: COPY, writable: false }], signal)
  // A copy that does not fit its place is the agent's doing, and the verifier then finds it missing.
  if (end.code === null) throw new InvalidTrial('host_error', `the copy of the artifacts ${endOf(end)}`)
}
