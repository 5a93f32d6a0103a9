import type { OwnScorer } from '../contracts/scorer.ts'
import { digestBothWays, digestOf } from '../files/digest.ts'
import { ConfigError } from '../input/errors.ts'
import { importUserModule } from '../input/user-files.ts'

/** A user's scorer, with the files that it is made of. */
export async function loadOwnScorer(file: string): Promise<{ score: OwnScorer; files: string[]; digest: string }> {
  const { value, files, packages } = await importUserModule(file)
  if (typeof value !== 'function')
    throw new ConfigError({ file, message: 'must export the result of defineScorer() as its default' })
  const digest = digestOf([files.map((file) => digestBothWays(file).withLf).sort(), packages])
  return { score: value as OwnScorer, files, digest }
}
