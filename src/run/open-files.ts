import { openFileLimit } from '../environments/open-files.ts'
import { ConfigError } from '../input/errors.ts'

// A trial with one model call open at a time was measured at 6 descriptors in the runner, and 10 in the launcher.
const RUNNER = { own: 112, perTrial: 8 }
const LAUNCHER = { own: 32, perTrial: 12 }
const NEEDS = [RUNNER, LAUNCHER]

/** Refuses a concurrency that the limit on open files cannot hold. */
export function requireOpenFiles(concurrency: number): void {
  const limit = openFileLimit()
  const needed = Math.max(...NEEDS.map(({ own, perTrial }) => own + perTrial * concurrency))
  if (needed <= limit) return
  const most = Math.min(...NEEDS.map(({ own, perTrial }) => Math.floor((limit - own) / perTrial)))
  const lower = most > 0 ? `, or lower the concurrency to ${most}` : ''
  throw new ConfigError(
    `a concurrency of ${concurrency} needs up to ${needed} open files, and the limit is ${limit}. Raise it with "ulimit -n ${needed}"${lower}.`,
  )
}
