import { chmodSync } from 'node:fs'

const UMASK = process.umask()
/** Neither setuid nor setgid. */
const CARRIED = 0o1777

/** A folder counts as executable. */
export function usualMode(executable: boolean): number {
  return executable ? 0o755 : 0o644
}

/** The mode that a frozen copy gets, where it is not the usual one. Its owner can always read it. */
export function unusualMode(mode: number, isFolder: boolean): number | undefined {
  const carried = (mode & CARRIED) | (isFolder ? 0o500 : 0o400)
  return carried === usualMode((carried & 0o100) !== 0) ? undefined : carried
}

/** For a path that was just created with this mode: gives back what the umask took, if anything. */
export function undoUmask(path: string, mode: number): void {
  if (mode & UMASK) chmodSync(path, mode)
}
