// The front matter of a SKILL.md, by the Agent Skills specification: https://agentskills.io/specification
import { basename, dirname } from 'node:path'
import { parse } from 'yaml'
import type { Skill } from '../contracts/plan.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { isObject } from '../input/json.ts'

const FRONT_MATTER = /^---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s
/** A key whose value is neither quoted nor a block, with the indented lines that continue it. */
const PLAIN_FIELD = /^([\w-]+): +([^\s"'|>].*(?:\n[ \t]+\S.*)*)/gm
const NAME_FIELD = /^["']?name["']? *:.*(?:\n[ \t]+.*)*\n?/m
const TITLE = /^\s*#+ +(\S.*)/
const MAX_LENGTH = { name: 64, description: 1024, compatibility: 500 }

type SkillHeader = Pick<Skill, 'name' | 'listedAs' | 'description' | 'text' | 'departures'>

/** What the specification's guide for clients tells them to skip is mended or refused: they would skip it in silence. */
export function readSkillHeader(file: string, written: string): SkillHeader {
  const fault = (message: string): ConfigError => new ConfigError({ file, line: 1, column: 1, message })
  const title = TITLE.exec(written)?.[1]
  if (title) return withFrontMatter(file, written, title)
  const original = FRONT_MATTER.exec(written)?.[1]
  if (original === undefined)
    throw fault('must begin with front matter between "---" lines, holding name and description')
  const departures: string[] = []
  let front = original
  const error = yamlErrorIn(front)
  if (error) {
    front = front.replace(PLAIN_FIELD, quoteIfFaulty)
    if (yamlErrorIn(front)) throw fault(`the front matter is not YAML: ${error}`)
    departures.push('a value in the front matter needs quotes, which the installed copy has')
  }
  const fields = fieldsOf(front)
  const { description } = fields
  if (typeof description !== 'string' || !description.trim()) throw fault('the front matter needs a "description"')
  for (const key of ['description', 'compatibility'] as const) {
    if ([...String(fields[key] ?? '')].length > MAX_LENGTH[key])
      departures.push(`"${key}" is over ${MAX_LENGTH[key]} characters, so some agents may pass over the skill`)
  }

  const name = basename(dirname(file)).normalize()
  const declared = typeof fields.name === 'string' ? fields.name.trim() : ''
  const nameFault = faultInName(declared)
  const listedAs = nameFault ? name : declared
  if (nameFault) departures.push(`"name" ${nameFault}; agents get it as "${name}"`)
  else if (declared.normalize('NFKC') !== name.normalize('NFKC'))
    departures.push(`"name" is "${declared}", but should be the folder's`)
  if (listedAs !== declared) front = `name: ${JSON.stringify(name)}\n${front.replace(NAME_FIELD, '')}`.trimEnd()
  return { name, listedAs, description, text: written.replace(original, () => front), departures }
}

/** Published benchmarks have skills that begin with their title, and a user cannot edit those. */
function withFrontMatter(file: string, written: string, title: string): SkillHeader {
  const [name, description] = [basename(dirname(file)).normalize(), title.trim()]
  const text = `---\nname: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}\n---\n${written}`
  const departures = ['it has no front matter, so the installed copy has its title as its description']
  return { name, listedAs: name, description, text, departures }
}

/** All that follows the front matter. */
export function bodyOf(text: string): string {
  return text.replace(FRONT_MATTER, '')
}

function faultInName(declared: string): string | null {
  const name = declared.normalize('NFKC')
  if (!name) return 'is missing'
  if ([...name].length > MAX_LENGTH.name) return `is over ${MAX_LENGTH.name} characters`
  if (name === name.toLowerCase() && /^[\p{L}\p{N}]+(-[\p{L}\p{N}]+)*$/u.test(name)) return null
  return `should be lowercase letters and digits with single hyphens between them, not ${JSON.stringify(declared)}`
}

/** Every value is text, so that `name: 2048` is a name. */
function fieldsOf(front: string): Record<string, unknown> {
  // The empty line stands for the opening "---", so that an error has the file's line number.
  const fields: unknown = parse(`\n${front}`, { schema: 'failsafe', logLevel: 'error' })
  return isObject(fields) ? fields : {}
}

function yamlErrorIn(front: string): string | undefined {
  try {
    fieldsOf(front)
    return undefined
  } catch (error) {
    return messageOf(error).split('\n')[0]
  }
}

function quoteIfFaulty(field: string, key: string, value: string): string {
  return yamlErrorIn(field) ? `${key}: ${JSON.stringify(value.replace(/\n\s+/g, ' '))}` : field
}
