import { readdirSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import type { Skill, SkillFile } from '../contracts/plan.ts'
import { isTaskOrRun } from '../environments/view/secrets.ts'
import { entryOf, SKILL_FILE, withFiles } from '../evidence/skill.ts'
import { offThread } from '../files/off-thread.ts'
import { ancestors, isWithin, trace } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { suggest } from '../input/validate.ts'
import { isScoringPath } from '../tasks/package/folder.ts'
import type { Arm } from './agents.ts'
import { baseOf, shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { privatePaths } from './private-files.ts'
import type * as References from './skill-references.ts'
import { isOutside } from './skill-references.ts'
import { matchSkills, namedBy, pathOf } from './withheld.ts'

const MAX_LISTED = 3
const { readWholeSkill } = offThread<typeof References>('plan/skill-references.ts')

/** The folders of the skills that one entry of `skills` names. */
export function skillFolders(
  reference: string,
  arm: Arm,
  taskFolder: string | undefined,
  planning: SuitePlanning,
): string[] {
  const { agent, harness } = arm
  if (reference.startsWith('aec:')) return [namedSkill(reference, shippedSkills(), 'this package')]
  if (reference.startsWith('prime:')) {
    return harness.free ? [] : [namedSkill(reference, agent.installation.skills ?? {}, `the agent "${agent.name}"`)]
  }
  const folders = matchSkills(reference, taskFolder, planning)
  const path = pathOf(reference, taskFolder, planning)
  if (folders.length === 0) throw new ConfigError(`"${reference}" matches no skill folder (looked at ${shown(path)})`)
  planning.dependencies.add(baseOf('/', path))
  for (const folder of folders) planning.hidden.add(folder)
  // A glob may also meet a folder that only lies beside the skills, such as one of licences.
  const skills = folders.filter(entryOf)
  if (skills.length === 0) return folders
  for (const other of folders.filter((folder) => !skills.includes(folder)))
    planning.notices.add(`${shown(other)} has no ${SKILL_FILE}, so no arm gets it`)
  return skills
}

/** A skill as one treatment gives it: with what it points to, and without what only other treatments name. */
export async function planSkill(
  folder: string,
  treatment: string,
  taskFolder: string | undefined,
  planning: SuitePlanning,
): Promise<Skill> {
  const { skill, missing } = await planning.shared.once(`skill ${folder}`, () => readWholeSkill(folder))
  const real = trace(folder).real
  const notice = (text: string): void => void planning.notices.add(`the skill ${shown(folder)}: ${text}`)
  const fault = ({ path, file }: SkillFile, cause: string): ConfigError =>
    new ConfigError(`the skill ${shown(folder)} needs ${path === relative(real, file) ? path : shown(file)}, ${cause}`)
  const owners = ownersOf(treatment, taskFolder, planning)
  const files = skill.files.filter((part) => {
    const isInside = isWithin(part.file, real)
    if (!isInside && isPrivate(part, real, planning)) throw fault(part, 'which no agent may read')
    const named = ancestors(part.file).find((above) => owners.has(above))
    const owner = named && owners.get(named)
    if (!owner || owner === treatment || part.path === SKILL_FILE || (isInside && !isWithin(named, real))) return true
    if (!isInside || skill.text.includes(part.path))
      throw fault(
        part,
        `which is withheld for the treatment "${owner}". Name it here too, or give the skill its own copy.`,
      )
    notice(`${relative(real, named)} is left out under "${treatment}", since the treatment "${owner}" names it`)
    return false
  })
  for (const departure of skill.departures) notice(departure)
  const outside = files.filter(({ file, path }) => isOutside(path) && !isWithin(file, real))
  if (outside.length > 0) notice(`it is installed with what it points to: ${some(outside.map(({ path }) => path))}`)
  if (missing.length > 0) notice(`it points outside its folder to what does not exist: ${some(missing)}`)
  return files.length === skill.files.length ? skill : withFiles(skill, files)
}

/** Two skills of one treatment must not want different files in one place. */
export function checkTogether(skills: Skill[]): void {
  const placed = new Map<string, SkillFile>()
  for (const { name, files } of skills) {
    for (const file of files) {
      const place = join('skills', name, file.path)
      const other = placed.get(place) ?? file
      if (other.digest !== file.digest)
        throw new ConfigError(`its skills need both ${shown(other.file)} and ${shown(file.file)} installed as ${place}`)
      placed.set(place, file)
    }
  }
}

/** For each named path, a treatment that names it: this one, if it does. */
function ownersOf(treatment: string, taskFolder: string | undefined, planning: SuitePlanning): Map<string, string> {
  const treatments = [...Object.keys(planning.treatments), treatment]
  return new Map(treatments.flatMap((name) => namedBy(name, taskFolder, planning).map((path) => [path, name])))
}

/** A link is its author's choice to share a file. A path in the text is not enough to expose a test or a baseline. */
function isPrivate({ path, file }: SkillFile, skill: string, planning: SuitePlanning): boolean {
  if (!isOutside(path)) return false
  const holder = ancestors(dirname(file)).find(isTaskOrRun)
  if (!holder) return ancestors(file).some((above) => privatePaths(planning).has(above))
  return !isWithin(skill, holder) || isScoringPath(relative(holder, file))
}

function some(items: string[]): string {
  const all = [...new Set(items)]
  const more = all.length > MAX_LISTED ? ` and ${all.length - MAX_LISTED} more` : ''
  return all.slice(0, MAX_LISTED).join(', ') + more
}

function namedSkill(reference: string, folders: Record<string, string>, owner: string): string {
  const folder = folders[reference]
  if (folder) return folder
  throw new ConfigError(`${owner} has no skill "${reference}".${suggest(reference, Object.keys(folders))}`)
}

function shippedSkills(): Record<string, string> {
  const folder = ownPath('assets', 'skills')
  return Object.fromEntries(readdirSync(folder).map((name) => [`aec:${name}`, join(folder, name)]))
}
