import { join, resolve } from 'node:path'
import type { Skill } from '../contracts/plan.ts'
import { offThread } from '../files/off-thread.ts'
import { changeIn } from '../files/pins.ts'
import { isLittleWork } from '../files/size.ts'
import * as here from './write-skills.ts'

const threaded = offThread<typeof here>('evidence/write-skills.ts')

export interface InstalledSkills {
  /** Each with the folder of its copy. */
  skills: Skill[]
  /** The host folder that holds those copies. */
  folder: string
  env: Record<string, string>
}

/**
 * Copies skills into the new folder `host`, which programs see as `seen`. If a skill has files outside its own folder,
 * the skills go deeper, so that those files lie as far above it as they do in the original.
 */
export async function installSkills(skills: Skill[], host: string, seen: string): Promise<InstalledSkills> {
  const change = await changeIn(skills.flatMap(({ files }) => files))
  if (change) throw change
  const depth = Math.max(0, ...skills.map(levelsAbove))
  const below = 'skills/'.repeat(depth)
  const [folder, seenFolder] = [resolve(host, below), resolve(seen, below)]
  await workerFor(skills).writeSkills(skills, folder, seenFolder)
  const [pluginRoot] = skills.flatMap(({ name, pluginRoot }) => (pluginRoot ? join(seenFolder, name, pluginRoot) : []))
  return {
    skills: skills.map((skill) => ({ ...skill, folder: join(folder, skill.name) })),
    folder,
    env: { AEC_SKILLS_DIR: seenFolder, ...(pluginRoot && { CLAUDE_PLUGIN_ROOT: pluginRoot }) },
  }
}

/** Shows installed skills in a folder below HOME too. Hard links share an access time, so a read of either is seen. */
export async function linkSkills(installed: Skill[], home: string, folder: string): Promise<void> {
  await workerFor(installed).writeLinks(installed, home, join(home, folder))
}

/** How many folders must lie above the one that holds the skills. One more than needed keeps its name `skills`. */
function levelsAbove({ files, pluginRoot }: Skill): number {
  const levels = (path: string): number => path.split('/').filter((part) => part === '..').length
  const most = files.reduce((most, { path }) => Math.max(most, levels(path)), levels(pluginRoot ?? ''))
  return most === 0 ? 0 : Math.max(1, most - 1)
}

function workerFor(skills: Skill[]): typeof here | typeof threaded {
  const files = skills.flatMap(({ files }) => files)
  const bytes = files.reduce((sum, { bytes }) => sum + bytes, 0)
  return isLittleWork(files.length, bytes) ? here : threaded
}
