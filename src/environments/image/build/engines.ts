import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import which from 'which'

/** The commands of a program that builds images. Each gets more arguments at its end. */
export interface Engine {
  name: string
  build: string[]
  /** Prints JSON, which `readInspection` reads. */
  inspect: string[]
  /** Writes an image's files to its output as a tar archive. */
  export: string[]
}

const DAEMON_ANSWER_MS = 10_000

/** Both scripts remove their container however they end. */
const exportContainer = (engine: string): string => `
container=$(${engine} create --pull=never --entrypoint=/none "$1") || exit
trap '${engine} rm --volumes "$container" >/dev/null' EXIT
trap exit TERM
${engine} export "$container"`
const EXPORT_MOUNTED = `
container=$(buildah from --pull-never "$1") || exit
trap 'buildah rm "$container" >/dev/null' EXIT
trap exit TERM
root=$(buildah mount "$container") && tar --create --numeric-owner --file=- --directory="$root" .`
/** The default format has no HEALTHCHECK and no SHELL. */
const LIKE_DOCKER = ['--format=docker', '--layers']

const ENGINES: Engine[] = [
  {
    name: 'docker',
    build: ['docker', 'build', '--force-rm'],
    inspect: ['docker', 'image', 'inspect'],
    export: ['sh', '-c', exportContainer('docker'), 'export'],
  },
  {
    name: 'podman',
    build: ['podman', 'build', '--force-rm', ...LIKE_DOCKER],
    inspect: ['podman', 'image', 'inspect'],
    export: ['sh', '-c', exportContainer('podman'), 'export'],
  },
  {
    name: 'buildah',
    build: ['buildah', 'build', '--force-rm', ...LIKE_DOCKER],
    inspect: ['buildah', 'inspect', '--type=image'],
    export: [...(process.getuid?.() === 0 ? [] : ['buildah', 'unshare', '--']), 'sh', '-c', EXPORT_MOUNTED, 'export'],
  },
]

/** The engine that AEC_IMAGE_ENGINE names, or else the first that works. Throws, with the fix, if there is none. */
export async function findEngine(): Promise<Engine> {
  for (const engine of installedEngines()) if (engine.name !== 'docker' || (await daemonAnswers())) return engine
  throw new Error(
    "docker's daemon does not answer. Start it, or check that you may use it (docker info), or install podman: sudo apt-get install podman",
  )
}

/** The engines to choose from. Starts none. Throws, with the fix, if there is none. */
export function installedEngines(): Engine[] {
  const chosen = process.env.AEC_IMAGE_ENGINE
  const wanted = ENGINES.filter(({ name }) => !chosen || name === chosen)
  if (wanted.length === 0) throw new Error(`AEC_IMAGE_ENGINE is "${chosen}". It must be docker, podman or buildah`)
  const installed = wanted.filter(({ name }) => which.sync(name, { nothrow: true }))
  if (installed.length > 0) return installed
  if (chosen) throw new Error(`AEC_IMAGE_ENGINE is "${chosen}", which is not installed`)
  throw new Error('none of docker, podman and buildah is installed. Install one: sudo apt-get install podman')
}

/** Podman's stand-in for the command is passed over, since it needs Podman's flags. */
function daemonAnswers(): Promise<boolean> {
  return promisify(execFile)('docker', ['version'], { timeout: DAEMON_ANSWER_MS }).then(
    ({ stdout }) => !/^Client:\s+Podman/.test(stdout),
    () => false,
  )
}
