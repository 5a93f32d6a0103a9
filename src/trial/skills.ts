import { lstatSync, mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Skill } from '../contracts/plan.ts'
import type { SkillRecord } from '../contracts/record.ts'
import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import { copySkills } from '../evidence/copy-skills.ts'
import { requireUnchanged } from '../files/pins.ts'
import { readUserText } from '../input/user-files.ts'

/** Installs a trial's skills, and finds out which of them the agent read. */
export class SkillWatch {
  readonly #records = new Map<string, SkillRecord>()
  readonly #unread = new Map<string, RegExp>()

  constructor(offered: Skill[]) {
    for (const skill of offered) this.#offer(skill)
  }

  get records(): SkillRecord[] {
    return [...this.#records.values()]
  }

  /** Copies skills into a new folder. Each `SKILL.md` gets an access time that the first read will move. */
  install(skills: Skill[], folder: string): Skill[] {
    mkdirSync(folder)
    const named = new Map(skills.map((skill) => [skill.name, skill]))
    return [...named.values()].map((skill) => {
      const copy = join(folder, skill.name)
      requireUnchanged(skill.pins)
      copySkills(skill.folder, copy)
      // Written anew, because agents pass over front matter that follows a byte-order mark.
      const file = join(copy, 'SKILL.md')
      rmSync(file)
      writeFileSync(file, readUserText(join(skill.folder, 'SKILL.md')))
      utimesSync(file, 0, new Date())
      this.#offer(skill)
      return { ...skill, folder: copy }
    })
  }

  /** A tool call that names a skill's folder, or asks for the skill by name, reads it. */
  readonly observe = (entry: TrajectoryEntry): void => {
    if (entry.role !== 'tool_call' || this.#unread.size === 0) return
    const call = `${entry.tool_name} ${JSON.stringify(entry.arguments)}`
    for (const [name, pattern] of this.#unread) if (pattern.test(call)) this.#mark(name, true)
  }

  /** After a session of an agent that opens only the skills that it reads. */
  checkAccessTimes(installed: Skill[], probe: string): void {
    for (const { name, folder } of installed) {
      if (!this.#unread.has(name)) continue
      const accessed = accessTime(join(folder, 'SKILL.md'))
      if (accessed) this.#mark(name, true)
      else if (accessed === null || !keepsAccessTimes(probe)) this.#mark(name, null)
    }
  }

  #offer({ name, digest }: Skill): void {
    if (this.#records.has(name)) return
    this.#records.set(name, { name, digest, read: false })
    this.#unread.set(
      name,
      new RegExp(
        `(?<![\\w-])${name}/SKILL\\.md|skills/${name}(?![\\w-])|^\\S*skill\\b.*(?<![\\w-])${name}(?![\\w-])`,
        'i',
      ),
    )
  }

  #mark(name: string, read: true | null): void {
    const record = this.#records.get(name)
    if (record) record.read = read
    if (read) this.#unread.delete(name)
  }
}

/** Null if the agent has removed the file or closed its folder. */
function accessTime(file: string): number | null {
  try {
    return lstatSync(file).atimeMs
  } catch {
    return null
  }
}

let keeps: boolean | undefined

/** False on a file system mounted with `noatime`. */
function keepsAccessTimes(probe: string): boolean {
  if (keeps === undefined) {
    writeFileSync(probe, '.')
    utimesSync(probe, 0, new Date())
    readFileSync(probe)
    keeps = statSync(probe).atimeMs !== 0
  }
  return keeps
}
