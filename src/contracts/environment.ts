import type { Evidence } from './context.ts'
import type { Bind, Box, Isolation, Policy, Resources } from './isolation.ts'
import type { Grants } from './plan.ts'
import type { Frozen, TrialRecord } from './record.ts'

/** Where a task's trials take place. */
export interface EnvironmentPlan {
  kind: TrialRecord['environment']['kind']
  /** The hosts that are its own, and so are reached with no grant. */
  hosts?: string[]
  /** The key of its main image in a machine's cache. */
  imageKey?: string
  /** True if it has no files and starts no program. */
  isTextOnly?: boolean
  /** Makes the place for one attempt, as its author left it. */
  open(options: EnvironmentOptions): Promise<Environment>
}

export interface EnvironmentOptions {
  isolation: Isolation
  /** The attempt's private folder. */
  scratch: string
  /** Host paths that no program may read. */
  hidden: readonly string[]
  scorerGrants: Grants
  /** What the agent may read on the host, where a link that it leaves may lead, and the names of its secrets. */
  agentGrants: Pick<Policy, 'mounts' | 'programs' | 'bounds'> & Pick<Grants, 'secrets'>
  /** For an environment that has boxes of its own: the attempt's limits, and the way to hold those boxes to them. */
  resources: Resources
  confine(isolation: Isolation): Isolation
  /** Becomes its `reached`. */
  reached: Set<string>
  /** For what its services print. */
  evidence: Pick<Evidence, 'log'>
  /** Aborts when the run or the trial is cancelled. */
  signal: AbortSignal
}

/** What a program gets beside the environment itself. */
export type BoxGrants = Omit<Policy, 'scratch' | 'cwd' | 'hidden' | 'forScorer'>

/** The place of one attempt. It lasts from before the agent starts until the last scorer has ended. */
export interface Environment {
  /** The writable working directory. */
  readonly workspace: Bind
  /** The digest of its image, if it has one. */
  readonly image?: string
  /** `host:port` of all that the task's own programs have connected to: its services, hooks and set-up scripts. */
  readonly reached: Set<string>
  /** The command that runs one of a task's shell scripts, given as programs see it. */
  scriptCommand(script: string): string[]
  /** The variables that it gives every scorer by itself. */
  variablesOfScorers(): Promise<Record<string, string>>
  /** Copies one of its files or folders to the host, and gives the copy's path. Null if there is none. */
  copyOut?(path: string): Promise<string | null>
  /**
   * Gives the scorers that follow the package caches of the one with this digest. If there are none yet, `run` runs
   * that scorer on an untouched environment, and says whether its downloads went well.
   */
  warmCaches?(digest: string, run: (untouched: Environment) => Promise<boolean>): Promise<void>
  /** The path at which programs see a bind. */
  pathOf(bind: Bind): string
  /** Where folders cannot be mounted at their usual paths, puts the real paths into a text. */
  relocate(text: string, more?: Bind[]): string
  /** Gives the next session an empty workspace. */
  clearWorkspace(): void
  /** Makes a fresh copy of files that are no part of the work, such as tests. It lasts until it is released. */
  place(files: PlacedFiles): Promise<Placement>
  openBox(user: 'agent' | 'scorer', grants: BoxGrants): Promise<Box>
  /**
   * Takes stock of the files once the agent has ended, and keeps them in `evidence`. Null if the environment's
   * files are not scored.
   */
  freeze(finalText: string | null, evidence: Evidence | null): Promise<Frozen | null>
  /** Undoes what a scorer has done to the frozen files. */
  restore(): Promise<void>
  /** True if `restore` cannot do that for the present work, as with live servers. */
  readonly keepsTraces?: boolean
  /** The name of one of the suite's `services` that came up, and is now down. */
  readonly downService?: string
  /** Rebuilds what an earlier attempt froze, from its record and folder. Null if that cannot be done exactly. */
  thaw(record: TrialRecord, folder: string): Promise<{ finalText: string | null } | null>
  /** Host folders that hold what programs wrote, apart from the attempt's private folder. */
  readonly folders: string[]
  /** The author's files that were laid out in those folders. */
  readonly sources: Source[]
  close(): void
}

/** Files that the plan has read, with the folders at their top that programs see. */
export interface PlacedFiles {
  source: Source
  binds: { folder: string; at: string; writable: boolean }[]
}

export interface Placement {
  /** The host folder that holds the copy. */
  root: string
  source: Source
  binds: Bind[]
  release(): void
}

/** An author's files, ready to be laid out any number of times. Only the threads that do file work unpack the tree. */
export interface Source {
  tree: { id: string; bytes: Uint8Array }
  entries: number
  bytes: number
  /** In bytes. */
  longestPath: number
}

/** The declared `answer_file`. */
export interface AnswerFile {
  /** Relative to the workspace. */
  path: string
  canonicalRefs: string[]
}
