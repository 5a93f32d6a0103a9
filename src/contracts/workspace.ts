import type { Source } from './environment.ts'

/** What a suite's `workspace` key resolves to. Nothing of it has been made yet. */
export interface WorkspacePlan {
  checkout: { repository: Repository; commit: string } | null
  /** An author's files, in the order in which they are laid over the checkout. */
  files: AuthorsFiles[]
  /** What treatments name, and so no arm may find in it. */
  withheld: string[]
  setup: { command: string; network: string[] } | null
}

/** A git repository on this machine: the user's own, or our clone of a URL or a bundle. */
export interface Repository {
  /** What people know it by. */
  label: string
  gitDir: string
  /** The folder that holds its objects. It is not `gitDir` for a linked work tree. */
  commonDir: string
  objectFormat: string
}

export interface AuthorsFiles {
  source: Source
  /** The real path of their folder, in which hidden files are left out. Null for a package's, which has done that. */
  folder: string | null
}

/** One of a suite's `services`. */
export interface OwnService {
  name: string
  command: string
  ready: string | null
  env: Record<string, string>
}
