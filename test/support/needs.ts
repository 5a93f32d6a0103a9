import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import type { TestContext } from 'vitest'
import which from 'which'

/** These can be on PATH and yet not work: where namespaces are forbidden, or as a version manager's shim. */
const PROBES = { bwrap: '--unshare-all --ro-bind / / --proc /proc true', python3: '--version' }
const FOR_IMAGES = ['podman', 'buildah', 'mmdebstrap', 'newuidmap', 'busybox', 'bash-static']
const NAMES = {
  bwrap: 'bubblewrap',
  python3: 'Python',
  minio: "minio, from conda-forge's minio-server",
  images: 'podman, buildah, mmdebstrap, uidmap, busybox-static, bash-static and musl',
}
const found = new Map<string, boolean>()

/** Skips a test, with the reason, unless the machine has all of these programs. */
export function needs(skip: TestContext['skip'], ...programs: string[]): void {
  for (const program of programs) skip(!has(program), `needs ${NAMES[program] ?? program}`)
}

export function has(program: string): boolean {
  if (program === 'images')
    return FOR_IMAGES.every(has) && readdirSync('/lib').some((name) => name.startsWith('ld-musl-'))
  if (!found.has(program)) {
    const path = which.sync(program, { nothrow: true })
    const probe = PROBES[program]?.split(' ')
    found.set(program, path !== null && (!probe || spawnSync(path, probe).status === 0))
  }
  return found.get(program)
}
