export const PACKAGE_SCHEMA = 'aec.run-package/1'
/** A package is a gzipped tar of this file, and then of the run below `PACKAGE_RUN`. */
export const PACKAGE_INDEX = 'digests.json'
export const PACKAGE_RUN = 'run'

export const MAX_PACKAGE_BYTES = 64 * 1024 ** 3
export const MAX_PACKAGE_ENTRIES = 2_000_000

export interface PackageIndex {
  schema: typeof PACKAGE_SCHEMA
  /** By their paths in the run. A folder is listed only in an agent's output, where an empty one may matter. */
  entries: PackageEntry[]
}

export type PackageEntry = { path: string } & (
  | { kind: 'file'; sha256: string; bytes: number }
  | { kind: 'link'; target: string }
  | { kind: 'folder' }
)
