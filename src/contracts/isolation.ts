import type { Readable, Writable } from 'node:stream'

export const ISOLATION_MODES = ['linux_sandbox', 'macos_sandbox', 'development_same_user'] as const
/** A suite that starts no program is recorded as `no_process`, and needs no sandbox. */
export const RECORDED_MODES = [...ISOLATION_MODES, 'no_process'] as const
export type IsolationMode = (typeof RECORDED_MODES)[number]
export type ChosenMode = (typeof ISOLATION_MODES)[number]

export interface Isolation {
  readonly mode: IsolationMode
  /** True once a self-test has shown that the sandbox holds here. */
  readonly sealed: boolean
  /** False where `Bind.at` is ignored and programs see host paths, so that paths in staged text need rewriting. */
  readonly mapsPaths: boolean
  /** Cheap: no process starts until `spawn`. */
  open(policy: Policy): Promise<Box>
}

/** A file, folder or socket of the trial's own. It is visible even when it lies below a hidden path. */
export interface Bind {
  host: string
  /** Where programs see it, if the mode maps paths. Default: its host path. */
  at?: string
  writable?: boolean
}

/** Where an agent's own files end. All are real paths. */
export interface Bounds {
  /** Its declared `root`. Without one, its files are looked for from its programs. */
  root: string | null
  /** Folders of the user's project. Neither they nor those above them are taken for a program's own. */
  projects: string[]
  /** What treatments name and this arm may not read, beside the suite's hidden paths. */
  withheld: string[]
}

/** All that the programs in a box are granted. */
export interface Policy {
  /** An existing host folder for the box's own use (HOME, temporary files, sockets). The caller removes it. */
  scratch: string
  binds: Bind[]
  /** The host path of the working directory, which is one of the binds. */
  cwd: string
  /** Absolute paths of executables and scripts. Each one's installation is readable. */
  programs: string[]
  /** For an agent's box. */
  bounds?: Bounds
  /** Readable host paths. */
  mounts: string[]
  /** Host paths that stay unreadable even below a mount or an installation. One array serves many boxes. */
  hidden: readonly string[]
  /** Reachable hosts, as `host`, `*.host` or `host:port`. A loopback port is reached at the same address. */
  network: string[]
  /** More that is reachable, on any port but at public addresses only: `*`, `host`, `*.host`, IP addresses and ranges. */
  internet?: string[]
  /** Added to the box's own PATH, HOME, TMPDIR and locale. Nothing else comes from the host. */
  env: Record<string, string>
  /** Folders, as programs see them, to put first on PATH. */
  path: string[]
  /** In an image: whom its programs run as. Null leaves it to the image. */
  user?: string | null
  /** True for a scorer's box. Its HOME and temporary folder lie apart from an agent's, and its traffic is watched. */
  forScorer?: boolean
  /** In the Linux sandbox: the host's id of a process whose network it has, in place of one of its own. */
  sharesNetworkWith?: number
  /** In the Linux sandbox: if we are root, its programs see themselves as `nobody`. Some servers refuse to run as root. */
  avoidsRoot?: boolean
  limits?: { resources: Resources; onEvent(event: BoxEvent): void }
}

/** What the programs of a box may use together, as a suite or a task declares it. Sizes are in bytes. */
export interface ResourceLimits {
  memory?: number
  processes?: number
  disk?: number
  cpus?: number
}

/** What a box that uses too much of it is stopped for. */
export type Resource = 'memory' | 'processes' | 'disk'

/** The limits that hold on this host. */
export interface Resources extends Record<Resource, number>, Pick<ResourceLimits, 'cpus'> {
  /** They use up process ids too, but a runtime such as Java's starts dozens by itself, so they have a wider limit. */
  threads: number
}

/** The box has been ended for crossing a limit, may have lost a process to the host's lack of memory, or has got a cgroup. */
export type BoxEvent = Resource | 'host_memory' | 'cgroup'

/** Where a box's programs tried to connect, each `host:port` once. */
export interface Connections {
  readonly refused: string[]
  readonly reached: string[]
}

export interface Box extends Connections {
  /** The host path of the private HOME. It exists once this has been read. */
  readonly home: string
  /** Folders of its own that lie outside `Policy.scratch`. */
  readonly folders?: string[]
  /** True in an image, where what its programs leave running lives on after it has closed. */
  readonly keepsProcesses?: boolean
  /** A host path as programs in the box see it. */
  path(host: string): string
  /** A command of one of `Policy.programs`, as a program in the box has to give it. Default: as on the host. */
  command?(words: string[]): string[]
  /** Whether its programs may read a host path, apart from its binds. */
  canRead(host: string): boolean
  spawn(command: string[], options?: SpawnOptions): Program
  /** The host's ids of its live processes. Null while it runs no program, and where there is no /proc to tell. */
  processes(): number[] | null
  /** Ends every process that the box started, and resolves when they are gone. Safe to call again. */
  close(): Promise<void>
}

export interface SpawnOptions {
  env?: Record<string, string>
  /** The whole of stdin, which is then closed. Without it, `Program.stdin` stays open. */
  input?: string
  /** Says that the box is done with when this program ends, so that closing it need not wait to be asked for. */
  last?: boolean
  /** Says that whatever it leaves running on its own Node or Python is part of it, and ends with the box in an image too. */
  hasHelpers?: boolean
}

export interface Program {
  stdin: Writable
  /** Both must be read. They end at the latest when the box has closed. */
  stdout: Readable
  stderr: Readable
  /**
   * Settles when the program itself ends, whoever still holds its pipes. It rejects with
   * `InvalidTrial('start_failed')` if the program never started.
   */
  exited: Promise<Exit>
  /** Signals the program itself, so that it can stop in order. */
  kill(signal: NodeJS.Signals): void
}

export interface Exit {
  code: number | null
  signal: NodeJS.Signals | null
  /** Set for a scorer's program, where the mode can watch all of its connections. */
  traffic?: Traffic
}

export interface Traffic {
  /** Whether it connected to any allowed host. */
  reachedOut: boolean
  /** The first allowed host that could not be reached, broke off, or answered plain HTTP with 408, 429 or 5xx. */
  outage: string | null
  /** Whether it tried other addresses, its own loopback included, and nothing at all answered. */
  unanswered: boolean
}
