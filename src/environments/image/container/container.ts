import { chmodSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import type { Image, Service } from '../../../contracts/image.ts'
import type { BoxEvent, Resources } from '../../../contracts/isolation.ts'
import { toBytes, toText } from '../../../files/byte-paths.ts'
import { digestOf } from '../../../files/digest.ts'
import { type Group, openGroup } from '../../launcher/client.ts'
import type { ConnectionReport } from '../../network/proxy.ts'
import { scratchRoot } from '../../scratch.ts'
import { Holder } from './holder.ts'
import { Layers } from './inside-paths.ts'
import { type Kit, openKit } from './kit.ts'
import { quote } from './quote.ts'
import { type User, userIn } from './users.ts'

/** What a container's programs can change beside its overlay. Each is mounted at its path. */
export const OWN_FOLDERS = {
  logs: '/logs',
  'agent-logs': '/logs/agent',
  'verifier-logs': '/logs/verifier',
  tests: '/tests',
  shm: '/dev/shm',
}
/** Process 1, and the two processes that keep the work's namespace. */
const OWN_PROCESSES = 3

const SET_UP = `
trap '' HUP INT QUIT TERM PIPE
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start`

/**
 * The agent's processes have a process namespace inside the scorers', so that sight goes one way. Both then count on
 * from the same number. A process thus has one id in both, and a verifier can use a server's pid file.
 */
const READY_FOR_WORK = `
[[ $WORK_PID ]] && kill -0 "$WORK_PID" || coproc WORK { exec unshare --pid --fork bash --norc -s 2>/dev/null; }
echo echo >&"\${WORK[1]}" && read -ru "\${WORK[0]}" && read -r last </proc/sys/kernel/ns_last_pid &&
echo "echo $last >/proc/sys/kernel/ns_last_pid; echo" >&"\${WORK[1]}" && read -ru "\${WORK[0]}" && echo "$WORK_PID"`

/** Kills processes until none is left that meets a test on `$process`, its folder in /proc. */
const killEach = (test: string): string => `
for ((round = 0, found = 1; found && round < 10000; round++)); do
  found=0
  for process in /proc/[0-9]*; do
    [[ $process != /proc/1 && ${test} ]] && kill -9 "\${process#/proc/}" 2>/dev/null && found=1
  done
done; true`

const BOUND = { folder: 'files', file: 'files/file' }

let serial = 0

export interface ContainerPlan {
  service: Service
  image: Image
  /** The host folders of the layers that we lay over the image, top first. */
  ownLayers: string[]
  workdir: string
  /** The variables of every program in it. */
  env: Record<string, string>
  /** The names and addresses that are reached with no proxy. */
  neighbours: string[]
  /** What the task's own commands in it may reach. */
  grants: { network: string[]; internet: string[] }
  /** Gets each `host:port` that they connect to. */
  reached: Set<string>
  /** Where a scorer finds those of its mounts that the agent may not read. */
  scorersMounts: string[]
  /** The attempt's private folder. */
  scratch: string
  /** The host folder of its pod's volumes. */
  volumes: string
  /** An archive of an earlier container's `state` folder, to start from. */
  from: string | null
  joins: Holder | 'hub' | null
  sharesNetwork?: boolean
  /** Host folders that go when it ends. */
  removes: string[]
  resources: Resources
  onEvent(event: BoxEvent): void
}

/** An overlay on an image, with namespaces of its own. Programs come and go in it, and what they leave running stays. */
export class Container {
  readonly plan: ContainerPlan
  readonly folder: string = join(scratchRoot(), `c${(serial++).toString(36)}`)
  /** The overlay's root, as the holder's mount namespace has it. */
  readonly root: string = join(scratchRoot(), 'merged')
  /** What the image and our layers hold. */
  readonly layers: Layers
  readonly holder: Holder
  readonly kit: Kit
  /** The addresses in it on which the launcher listens. */
  readonly ports = new Set<string>()
  /** The id, in the container, of the process that leads to the work's namespace. */
  #work = 0
  #isReadyForWork = false
  readonly #groups: Group[] = []

  static async start(plan: ContainerPlan): Promise<Container> {
    const container = new Container(plan, await openKit())
    await container.readyForWork(SET_UP).catch((error: unknown) => {
      void container.close()
      throw error
    })
    return container
  }

  private constructor(plan: ContainerPlan, kit: Kit) {
    const { service, image, ownLayers, scratch, joins, sharesNetwork = false, resources, onEvent } = plan
    const { folder } = this
    const mountPoint = this.root
    for (const path of [mountPoint, join(folder, 'work')]) mkdirSync(path, { recursive: true })
    for (const name of ['upper', ...Object.keys(OWN_FOLDERS), 'logs/artifacts', 'logs/verifier', 'logs/agent']) {
      mkdirSync(join(folder, 'state', name), { recursive: true })
      chmodSync(join(folder, 'state', name), name === 'upper' ? 0o755 : 0o777)
    }
    // The overlay's options then hold no path that would need escaping.
    symlinkSync(image.root, join(folder, 'image'))
    for (const [index, layer] of ownLayers.entries()) symlinkSync(layer, join(folder, `layer${index}`))
    this.plan = plan
    this.kit = kit
    this.layers = new Layers([...ownLayers, image.root].map(toBytes))
    this.holder = new Holder(
      {
        ...{ folder, scratch, mountPoint, joins, sharesNetwork },
        hostname: service.hostname ?? service.name,
        prepare: plan.from ? [`tar ${TAR_OPTIONS} -xpf ${quote(plan.from)} -C state`] : this.#copyHidden(),
        mounts: service.volumes
          .toSorted((a, b) => a.at.length - b.at.length)
          .flatMap((volume) => this.#mountVolume(volume)),
        layers: [...ownLayers.map((_, index) => `layer${index}`), 'image'],
        removes: [folder, ...plan.removes],
        limits: { resources, onEvent },
      },
      kit,
    )
  }

  /** The path of the process namespace in which scorers, or else all other programs, run. */
  processNamespace(forScorer: boolean): string {
    const { init } = this.holder
    return forScorer ? `/proc/${init}/ns/pid` : `/proc/${init}/root/proc/${this.#work}/ns/pid_for_children`
  }

  /** The user that is named, or else the service's or the image's. */
  userOf(named?: string | null): User {
    const { service, image } = this.plan
    return userIn(image, named ?? service.user ?? image.user ?? 'root')
  }

  /** True if the image has a folder, and no link, at this path. */
  imageHas(path: string): boolean {
    return new Layers([toBytes(this.plan.image.root)]).find(path)[0]?.stats.isDirectory() === true
  }

  /** Call it before a program other than a scorer starts. */
  async readyForWork(first = ''): Promise<void> {
    if (this.#isReadyForWork) return
    this.#work = Number(await this.holder.run(first + READY_FOR_WORK))
    this.#isReadyForWork = true
  }

  /** Runs shell commands with the kit's tools, beside the container. See `HolderPlan` for what they find. */
  run(script: string): Promise<string> {
    this.#isReadyForWork = false
    return this.holder.run(script)
  }

  /** The host's ids of its processes. */
  processes(): number[] {
    return [this.holder.group, ...this.#groups].flatMap((group) => group.processes() ?? [])
  }

  /** A new group for programs that run in it. */
  openGroup(onConnection: ConnectionReport = () => {}): Group {
    const group = openGroup(onConnection, undefined, this.holder.group)
    this.#groups.push(group)
    return group
  }

  /** Whether a process of the agent's or of the image's still runs. */
  async hasProcesses(): Promise<boolean> {
    return Number(await this.holder.run('set -- /proc/[0-9]*; echo $#')) > OWN_PROCESSES
  }

  /** Ends what a scorer has left running, since that could still read the tests. */
  async endScorers(): Promise<void> {
    await this.run(killEach('$process != /proc/$WORK_PID && $process/ns/pid -ef /proc/1/ns/pid'))
  }

  /** Ends the processes that run this executable, given as they see it. */
  async endStartedThrough(executable: string): Promise<void> {
    await this.run(killEach(`$process/exe -ef $process/root${executable}`))
  }

  /** Ends every program. The files stay, and others can start. */
  async endAll(): Promise<void> {
    await this.run(`kill -9 -1 2>/dev/null${killEach('-e $process')}`)
  }

  close(): Promise<void> {
    return this.holder.group.close()
  }

  /** As in Docker, an empty volume first gets what the image has at its place. */
  #mountVolume({ name, at, writable, files }: Service['volumes'][number]): string[] {
    const volume = quote(
      join(volumeFolder(this.plan.volumes, name), files ? BOUND[files.isFolder ? 'folder' : 'file'] : ''),
    )
    const place = this.root + toText(this.layers.resolve(toBytes(at)))
    const mount = `mount --bind ${writable ? '' : '-o ro'} ${volume} ${quote(place)}`
    if (files) return [mount]
    return [`mkdir -p ${volume}`, `{ [ -n "$(ls -A ${volume})" ] || cp -a ${quote(`${place}/.`)} ${volume}; }`, mount]
  }

  /** Our mounts would hide what the image has in these folders. */
  #copyHidden(): string[] {
    const names = ['logs', 'tests'].filter((name) => this.imageHas(`/${name}`))
    return names.map((name) => `cp -a image/${name}/. state/${name}`)
  }
}

/** An upper layer needs its attributes, and its owners by number. */
export const TAR_OPTIONS = `--numeric-owner --format=posix --xattrs '--xattrs-include=user.*' --xattrs-include=security.capability`

export function volumeFolder(volumes: string, name: string): string {
  return join(volumes, digestOf(name))
}
