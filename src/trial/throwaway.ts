import { join } from 'node:path'
import type { Job, Link } from '../contracts/executor.ts'
import { removeSoon, scratchRoot } from '../environments/index.ts'
import { Attempt } from './attempt.ts'

let serial = 0

/** Makes an attempt that only tries something out. It leaves no record and no files. */
export async function withThrowawayAttempt<Result>(
  job: Pick<Job, 'trial' | 'replay'> & Required<Pick<Job, 'control'>>,
  link: Link,
  use: (attempt: Attempt) => Promise<Result>,
): Promise<Result> {
  const folder = join(scratchRoot(), `throwaway${serial++}`)
  const attempt = new Attempt({ ...job, runId: '', attempt: 1, folder, previous: null }, link)
  try {
    return await use(attempt)
  } finally {
    await attempt.close()
    removeSoon(folder)
  }
}
