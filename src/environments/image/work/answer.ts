import { mkdtempSync } from 'node:fs'
import { join, posix } from 'node:path'
import type { AnswerFile } from '../../../contracts/environment.ts'
import { offThread } from '../../../files/off-thread.ts'
import type { Settled } from '../../host/answer-file.ts'
import { runWithKit } from '../container/commands.ts'
import type { Container } from '../container/container.ts'
import { quote } from '../container/quote.ts'

const answers = offThread<typeof import('../../host/answer-file.ts')>('environments/host/answer-file.ts')

/** Settles the declared answer file on a copy, and puts that back if it has changed. */
export async function settleAnswerIn(
  container: Container,
  answer: AnswerFile,
  finalText: string | null,
  signal: AbortSignal,
): Promise<Settled | null> {
  const { scratch, workdir } = container.plan
  const file = posix.resolve(workdir, answer.path)
  const binds = [{ host: mkdtempSync(join(scratch, 'answer-')), at: '/aec/copy', writable: true }] as const
  const run = (script: string) =>
    runWithKit(container, `set -- ${quote(file, posix.dirname(file))}; ${script}`, [...binds], signal)
  // Anything but a plain file is left alone, for which a folder stands in the copy.
  await run(
    'if [[ -f $1 && ! -L $1 ]]; then cp --no-preserve=mode "$1" /aec/copy/answer; elif [[ -e $1 || -L $1 ]]; then mkdir /aec/copy/answer; fi',
  )
  const settled = await answers.settleAnswer(binds[0].host, { ...answer, path: 'answer' }, finalText)
  if (!settled || (await run('mkdir -p "$2" && cp /aec/copy/answer "$1"')).code !== 0) return null
  return { ...settled, record: { ...settled.record, path: answer.path } }
}
