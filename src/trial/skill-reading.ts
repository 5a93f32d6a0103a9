// How a trajectory shows that an agent got a skill's text.
import type { Skill } from '../contracts/plan.ts'
import { SKILL_FILE } from '../evidence/skill.ts'
import { bodyOf } from '../evidence/skill-header.ts'

/** Shorter text may turn up in any output by chance. */
const MIN_SAMPLE_LENGTH = 16
const MAX_SAMPLES = 32
/** Samples come from this many pieces at the start of the text. */
const MAX_PIECES = 500
/** One line may be a match of `grep`, or a phrase that the task shares. */
const SAMPLES_NEEDED = 2
/** Tools number the lines of a file, and escape these characters, so a sample holds none of them. */
const ALTERED = /[\n\t"'\\<>&$]/
/** Such as `Skill`, `activate_skill` and "Load skill: pdf". */
const SKILL_TOOL = /^(?:(?:activate|load|use|read|get|invoke)[ _-]?)?skill(?![\w./-])/i
const FILE_TOOL = /^(read|view)(?:[ _-]?(?:text[ _-])?file)?(?![\w./-])/i

/** `load`: a call whose success means that the text was delivered. `mention`: any other that names its `SKILL.md`. */
export type Request = 'load' | 'mention'

export function requestFor({ name, listedAs }: Skill, tool: string, given: unknown): Request | null {
  const texts = [tool, ...textsIn(given)]
  const isNamed = (text: string): boolean => text.split(/[\s"':]/).some((word) => word === name || word === listedAs)
  if (SKILL_TOOL.test(tool) && texts.some(isNamed)) return 'load'
  const file = `/${name}/${SKILL_FILE}`
  if (FILE_TOOL.test(tool) && texts.some((text) => text.endsWith(file))) return 'load'
  return texts.some((text) => text.includes(name) && text.includes(SKILL_FILE)) ? 'mention' : null
}

/** Pieces of a skill's instructions. */
export interface Samples {
  pieces: string[]
  /** False if all are short, or also in its description or another skill, so that they might have come from elsewhere. */
  distinctive: boolean
}

export function samplesOf({ text, description }: Skill, others: Skill[]): Samples {
  const all = [...new Set((bodyOf(text).trim() || text).split(ALTERED).map((piece) => piece.trim()))].filter(Boolean)
  const elsewhere = [description, ...others.map((other) => other.text)].join('\n')
  const own = all
    .slice(0, MAX_PIECES)
    .filter((piece) => piece.length >= MIN_SAMPLE_LENGTH && !elsewhere.includes(piece))
  return { pieces: (own.length > 0 ? own : all).slice(0, MAX_SAMPLES), distinctive: own.length > 0 }
}

/** Samples that are not distinctive count only in the result of a call that named the skill's file. */
export function holdsText(content: string, { pieces, distinctive }: Samples, wasRequested: boolean): boolean {
  if (!distinctive && !wasRequested) return false
  return pieces.filter((piece) => content.includes(piece)).length >= Math.min(SAMPLES_NEEDED, pieces.length)
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : []
}
