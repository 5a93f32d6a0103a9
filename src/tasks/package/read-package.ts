import { join, posix } from 'node:path'
import type { AnswerFile } from '../../contracts/environment.ts'
import type { TaskSettings } from '../../contracts/task-schema.ts'
import type { Phases, TaskToml } from '../../contracts/task-toml.ts'
import { DEFAULT_WORKDIR } from '../../environments/host/bare.ts'
import { imageObstacle } from '../../environments/image/build/obstacles.ts'
import { offThread } from '../../files/off-thread.ts'
import { isWithin } from '../../files/paths.ts'
import { ConfigError } from '../../input/errors.ts'
import { readUserText } from '../../input/user-files.ts'
import { withoutCanary } from './canary.ts'
import { unhonouredSidecars } from './compose.ts'
import { type Bans, bansOf, withInternet } from './internet.ts'
import type { PackageFiles, TurnFiles } from './read-files.ts'
import { bringsTests, type Containers, describesImage, readContainers } from './read-image.ts'
import { readTaskToml } from './task-toml.ts'
import { unhonouredFiles, unhonouredKeys } from './unhonoured.ts'

/** The host's, or ours. */
const RESERVED =
  /^\/((usr(?!\/src(\/|$))|etc|s?bin|lib\w*|proc|sys|dev|run|tests|logs|solution|state|aec)(\/|$)|(tmp|var|var\/tmp)?$)/

const reader = offThread<typeof import('./read-files.ts')>('tasks/package/read-files.ts')

/** A Harbor-style package that can be run as it declares. Each `network` in it is what the suite allows of that policy. */
export interface Package extends TaskToml, Omit<PackageFiles, 'refusal' | 'turns'> {
  folder: string
  /** One for each step, or else one for the whole. */
  turns: Turn[]
  /** Whether its task.toml forbids all network, whatever the suite grants. */
  bansNetwork: Bans
  /** On the host. An image has its own. */
  workdir: string
  answer: AnswerFile | null
  /** Null if it runs on the host. */
  containers: Containers | null
}

interface Turn extends Phases, TurnFiles {
  /** As it is written, with any canary. */
  instruction: string
}

/** A package as one of its turns has it. */
export type PackageTurn = Package & Turn

/** Reads a package as a suite sets it up, or says why it cannot be run so. `withheld` are real paths that are not staged. */
export async function readPackage(
  folder: string,
  settings: TaskSettings,
  withheld: string[],
): Promise<Package | ({ refusal: string } & Pick<TaskToml, 'tags'>)> {
  const { toml: declared, table } = readTaskToml(join(folder, 'task.toml'))
  const { tags } = declared
  const hasRecipe = describesImage(join(folder, 'environment'))
  const choice = settings.environment ?? (hasRecipe || declared.environment.image ? 'image' : 'host')
  const kind = choice === 'host' ? 'host' : 'image'
  const workdir = posix.resolve('/', declared.environment.workdir ?? DEFAULT_WORKDIR)
  const answerPath = settings.answer_file && posix.resolve(workdir, settings.answer_file)
  const refusals = [
    unhonouredKeys(table, kind),
    unhonouredFiles(folder, table),
    choice !== 'image' && unhonouredSidecars(join(folder, 'environment'), declared.environment),
    kind === 'host' ? hostRefusal(workdir, answerPath) : await imageRefusal(choice === 'image' && !hasRecipe, declared),
    declared.canonicalRefs.length > 0 &&
      !answerPath &&
      'its "canonical_refs" mend the answer file, and no "answer_file" is declared',
  ].filter(Boolean)
  if (refusals.length > 0) return { refusal: refusals.join('. Also, '), tags }

  const toml = withInternet(declared, settings.internet, kind)
  const written = (toml.steps.length > 0 ? toml.steps : [{ ...toml, name: null }]).map(
    ({ name, agent, verifier, artifacts }) => ({
      ...{ step: name, agent, verifier, artifacts },
      instruction: readInstruction(join(folder, name ? `steps/${name}` : '', 'instruction.md')),
    }),
  )
  const hasWorkspace = choice !== 'image' || !hasRecipe
  const staged = written.map(({ step, verifier }) => ({
    step,
    hasTests: !bringsTests(folder, verifier.separate, step),
  }))
  const staging = { workdir, withheld, hasWorkspace, isVerbatim: choice === 'image', turns: staged }
  const files = await reader.readPackageFiles(folder, staging)
  if (files.refusal) return { refusal: files.refusal, tags }
  const bans = bansOf(declared)
  const upload = hasWorkspace ? files.workspace.source : null
  const containers = choice === 'host' ? null : await readContainers(folder, toml, { choice, upload, withheld, bans })
  if (containers && 'refusal' in containers) return { ...containers, tags }
  const path = answerPath && (containers ? settings.answer_file : posix.relative(workdir, answerPath))
  const answer = path ? { path, canonicalRefs: toml.canonicalRefs } : null
  const turns = written.map((turn, index) => ({ ...turn, ...(files.turns[index] as TurnFiles) }))
  return { ...toml, bansNetwork: bans, ...files, folder, turns, workdir, answer, containers }
}

function readInstruction(file: string): string {
  const instruction = readUserText(file)
  if (!withoutCanary(instruction).trim()) throw new ConfigError({ file, message: 'is empty' })
  return instruction
}

async function imageRefusal(needsName: boolean, { environment }: TaskToml): Promise<string | null> {
  if (needsName && !environment.image)
    return '"environment" is "image", and it has no Dockerfile, compose file or "environment.docker_image"'
  const obstacle = await imageObstacle()
  const other =
    'To use the host\'s tools instead, with environment/ as the workspace and no Dockerfile read, set "environment: host"'
  return obstacle && `it runs in its image ("environment: image"), but ${obstacle}. ${other}`
}

function hostRefusal(workdir: string, answerPath: string | undefined): string | null {
  if (RESERVED.test(workdir)) return `its "environment.workdir" is ${workdir}, which cannot be a workspace on the host`
  return !answerPath || (answerPath !== workdir && isWithin(answerPath, workdir))
    ? null
    : `"answer_file" is ${answerPath}, which is not in its workspace, ${workdir}`
}
