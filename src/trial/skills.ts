import { lstatSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Skill } from '../contracts/plan.ts'
import type { SkillRecord } from '../contracts/record.ts'
import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import { type InstalledSkills, installSkills } from '../evidence/install-skills.ts'
import { SKILL_FILE } from '../evidence/skill.ts'
import { look } from '../files/paths.ts'
import { holdsText, type Request, requestFor, type Samples, samplesOf } from './skill-reading.ts'

interface Watched {
  skill: Skill
  read: boolean | null
  /** Pieces of its text. They are chosen when first needed, once the session's other skills are known. */
  samples?: Samples
  /** The tool calls that named it, by id. */
  requests: Map<string, Request>
}

/** Installs a trial's skills, and finds out whose text the agent got. */
export class SkillWatch {
  readonly #watched = new Map<string, Watched>()

  constructor(offered: Skill[]) {
    for (const skill of offered) this.#offer(skill)
  }

  get records(): SkillRecord[] {
    return [...this.#watched.values()].map(({ skill: { name, digest }, read }) => ({ name, digest, read }))
  }

  /** Copies skills into the new folder `host`, which programs see as `seen`. Of two with one name, the later is used. */
  install(skills: Skill[], host: string, seen: string): Promise<InstalledSkills> {
    const named = [...new Map(skills.map((skill) => [skill.name, skill])).values()]
    for (const skill of named) this.#offer(skill)
    return installSkills(named, host, seen)
  }

  readonly observe = (entry: TrajectoryEntry): void => {
    for (const watched of this.#watched.values()) {
      if (watched.read) continue
      if (entry.role === 'tool_call') {
        const request = requestFor(watched.skill, entry.tool_name, entry.arguments)
        if (request) watched.requests.set(callId(entry), request)
      } else if (this.#delivers(entry, watched)) watched.read = true
    }
  }

  /** After a session of an agent that opens only the skills that it uses. */
  checkAccessTimes(installed: Skill[], probe: string): void {
    for (const { name, folder } of installed) {
      const watched = this.#watched.get(name)
      if (!watched || watched.read) continue
      // There is none if the agent has removed the file or closed its folder.
      const accessed = look(join(folder, SKILL_FILE), lstatSync)?.atimeMs
      if (accessed === undefined || !keepsAccessTimes(probe)) watched.read = null
      // A tool that named the file and returned none of it, as `wc` does, may be what opened it.
      else if (accessed > 0) watched.read = watched.requests.size > 0 ? null : true
    }
  }

  #delivers(entry: TrajectoryEntry, watched: Watched): boolean {
    if (!('content' in entry)) return false
    const request = entry.role === 'tool_result' && !entry.is_error ? watched.requests.get(callId(entry)) : undefined
    // An agent's own tools for loading a skill or a file often report only that they succeeded.
    if (request === 'load') return true
    const others = [...this.#watched.values()].filter((other) => other !== watched).map(({ skill }) => skill)
    watched.samples ??= samplesOf(watched.skill, others)
    return holdsText(entry.content, watched.samples, request !== undefined)
  }

  #offer(skill: Skill): void {
    if (!this.#watched.has(skill.name)) this.#watched.set(skill.name, { skill, read: false, requests: new Map() })
  }
}

function callId({ session_id, tool_call_id }: { session_id: string; tool_call_id: string }): string {
  return `${session_id} ${tool_call_id}`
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
