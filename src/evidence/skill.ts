import { basename, join } from 'node:path'
import { parse } from 'yaml'
import type { Skill } from '../contracts/plan.ts'
import { digestOf } from '../files/digest.ts'
import { filesThroughLinks } from '../files/linked-files.ts'
import { pin } from '../files/pins.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { isObject } from '../input/json.ts'
import { readUserText } from '../input/user-files.ts'

const FRONT_MATTER = /^---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s

/** Reads a skill's folder. Agents pass over a broken `SKILL.md` in silence, so here it is an error. */
export function readSkill(folder: string): Skill {
  const file = join(folder, 'SKILL.md')
  const fault = (message: string): ConfigError => new ConfigError({ file, line: 1, column: 1, message })
  const text = readUserText(file)
  const front = FRONT_MATTER.exec(text)?.[1]
  if (front === undefined) throw fault('must begin with front matter between "---" lines, holding name and description')
  let fields: unknown
  try {
    fields = parse(`\n${front}`)
  } catch (error) {
    throw fault(`the front matter is not YAML: ${messageOf(error).split('\n')[0]}`)
  }
  const { name, description } = isObject(fields) ? fields : {}
  if (typeof description !== 'string' || !description.trim()) throw fault('the front matter needs a "description"')
  if (name !== basename(folder)) {
    throw fault(`"name" must be the folder's name, "${basename(folder)}"; found ${JSON.stringify(name) ?? 'none'}`)
  }
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) throw fault(`"name" must be kebab-case; found "${name}"`)
  const pins = new Map([...filesThroughLinks(folder)].map(([path, real]) => [path.normalize(), pin(real)]))
  // An agent is given the text of `SKILL.md`, however that was saved.
  const digests = [...pins].map(([path, { digest }]) => [path, path === 'SKILL.md' ? text : digest])
  return { name, description, folder, digest: digestOf(Object.fromEntries(digests)), pins: [...pins.values()] }
}
