import { existsSync } from 'node:fs'
import { join, posix } from 'node:path'
import type { AnswerFile } from '../../contracts/environment.ts'
import type { TaskSettings } from '../../contracts/suite-schema.ts'
import type { TaskToml } from '../../contracts/task-toml.ts'
import { DEFAULT_WORKDIR } from '../../environments/host/bare.ts'
import { offThread } from '../../files/off-thread.ts'
import { isWithin } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { readUserText } from '../../input/user-files.ts'
import { IMAGE_FILES } from './docker-files.ts'
import { type Bans, bansOf, withInternet } from './internet.ts'
import type { PackageFiles } from './read-files.ts'
import { readTaskToml } from './task-toml.ts'
import { unhonouredFiles, unhonouredKeys } from './unhonoured.ts'

/** The host's, or ours. */
const RESERVED =
  /^\/((usr(?!\/src(\/|$))|etc|s?bin|lib\w*|proc|sys|dev|run|tests|logs|solution|state|aec)(\/|$)|(tmp|var|var\/tmp)?$)/

const reader = offThread<typeof import('./read-files.ts')>('tasks/package/read-files.ts')

/** A Harbor-style package that can be run as it declares. Each `network` in it is what the suite allows of that policy. */
export interface Package extends TaskToml, Omit<PackageFiles, 'refusal'> {
  folder: string
  /** As it is written, with any canary. */
  instruction: string
  /** Whether its task.toml forbids all network, whatever the suite grants. */
  bansNetwork: Bans
  workdir: string
  answer: AnswerFile | null
}

/** Reads a package as a suite sets it up, or says why it cannot be run so. `withheld` are real paths that are not staged. */
export async function readPackage(
  folder: string,
  settings: TaskSettings,
  withheld: string[],
): Promise<Package | { refusal: string }> {
  const { toml, table } = readTaskToml(join(folder, 'task.toml'))
  const workdir = posix.resolve('/', toml.environment.workdir ?? DEFAULT_WORKDIR)
  const answerPath = settings.answer_file && posix.resolve(workdir, settings.answer_file)
  const refusals = [
    unhonouredKeys(table, 'host'),
    unhonouredFiles(folder, table),
    imageRefusal(folder, toml.environment.image, settings),
    placeRefusal(toml, workdir, answerPath),
  ].filter(Boolean)
  if (refusals.length > 0) return { refusal: refusals.join('. Also, ') }

  const instructionFile = join(folder, 'instruction.md')
  const instruction = readUserText(instructionFile)
  if (!instruction.trim()) throw new ConfigError({ file: instructionFile, message: 'is empty' })
  const files = await reader.readPackageFiles(folder, workdir, withheld)
  if (files.refusal) return { refusal: files.refusal }
  const answer = answerPath ? { path: posix.relative(workdir, answerPath), canonicalRefs: toml.canonicalRefs } : null
  return {
    ...withInternet(toml, settings.internet, 'host'),
    bansNetwork: bansOf(toml),
    ...files,
    folder,
    instruction,
    workdir,
    answer,
  }
}

function imageRefusal(folder: string, image: string | null, { environment }: TaskSettings): string | null {
  if (environment !== undefined) return null
  const file = IMAGE_FILES.find((name) => existsSync(join(folder, 'environment', name)))
  if (!file && !image) return null
  const sign = file ? `environment/${file}` : '"environment.docker_image"'
  return `it has ${sign}, so it runs in its image ("environment: image"), which this release cannot do. To use the host's tools instead, with environment/ as the workspace and no Dockerfile read, set "environment: host"`
}

function placeRefusal({ canonicalRefs }: TaskToml, workdir: string, answerPath: string | undefined): string | null {
  if (RESERVED.test(workdir)) return `its "environment.workdir" is ${workdir}, which cannot be a workspace on the host`
  if (!answerPath)
    return canonicalRefs.length > 0
      ? 'its "canonical_refs" mend the answer file, and no "answer_file" is declared'
      : null
  return answerPath !== workdir && isWithin(answerPath, workdir)
    ? null
    : `"answer_file" is ${answerPath}, which is not in its workspace, ${workdir}`
}
