import { hash } from 'node:crypto'
import { parse } from 'node:path'
import type { JsonObject } from '../contracts/json.ts'
import type { Grants } from '../contracts/plan.ts'
import type { Tags } from '../contracts/task.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { absolute } from '../files/absolute.ts'
import { ConfigError } from '../input/errors.ts'
import { openDataSet, rowsIn } from '../tasks/dataset/read-rows.ts'
import { RowTask } from '../tasks/dataset/task.ts'
import { asWords, fieldOf, fieldsIn, type Template, valueAt } from '../tasks/dataset/template.ts'
import { chooseRows, type NamedRow, RowFaults, requireRoom, tagValues } from './choose-rows.ts'
import { type OwnPlace, planPlace } from './own-place.ts'
import type { SuitePlanning } from './planning.ts'
import { planScorers } from './scorers.ts'
import { planUser } from './simulated-user.ts'
import { declaredSettings, type TaskParts, withFolders } from './task-settings.ts'
import { templateOf } from './templates.ts'

const NO_ANSWERS = {}

/** A task for each chosen row of an entry's data set. */
export async function datasetParts(entry: TaskEntry, grants: Grants, planning: SuitePlanning): Promise<TaskParts[]> {
  const { dataset, tags = [] } = entry
  if (entry.instruction === undefined)
    throw new ConfigError('a "dataset" needs an "instruction", such as "{{question}}"')
  const scorers = await planScorers(entry, grants, planning)
  if (!scorers) throw new ConfigError('a "dataset" needs "scorers", such as { exact: { equals: "{{answer}}" } }')
  const userOf = await planUser(entry, planning)
  const file = typeof dataset === 'string' ? absolute(planning.declaration.folderOf('tasks'), dataset) : undefined
  const { rows, files } = file ? await openDataSet(file) : { rows: rowsIn(dataset), files: [] }
  for (const path of files) {
    planning.dependencies.add(path)
    // Code that a module imports may be the agent's too.
    if (path === file || !/\.[cm]?[jt]sx?$/.test(path)) planning.hidden.add(path)
  }

  const prefix = entry.name ?? (file ? parse(file).name : 'rows')
  const instructionOf = templateOf(entry.instruction, 'instruction')
  const asked = fieldsIn(entry.instruction)
  const [goodOf, badOf] = [knownAnswer(entry, 'good_answer'), knownAnswer(entry, 'bad_answer')]
  const { reward = null, ...declared } = declaredSettings(entry, planning)
  const { environment = 'host', workspace, services, answer_file } = declared
  const isTextOnly = environment === 'host' && !workspace && !services && !answer_file && !scorers.needFiles
  const settingsOf = templateOf(declared)
  let last: { settings: object; place: OwnPlace } | undefined
  const sharedTags = new Map<string, Tags>()
  const partsOf = async ({ id, fields, mayHaveDecimalCommas }: NamedRow): Promise<TaskParts> => {
    const instruction = instructionOf(fields)
    if (asked.length > 0 && !asked.some((field) => isFilled(fields, field)))
      throw new ConfigError(`"${asked.join('" and "')}" is empty, so its instruction asks nothing`)
    const settings = settingsOf(fields)
    if (last?.settings !== settings)
      last = { settings, place: await planPlace(withFolders(settings, entry, planning), planning) }
    const { place } = last
    const user = userOf?.(fields)
    const [good, bad] = [goodOf(fields), badOf(fields)]
    const task = new RowTask({
      id: `${prefix}/${id}`,
      digest: hash('sha256', JSON.stringify([instruction, place.digest, user?.digest])),
      instruction,
      tags: tags.length > 0 ? tagsOf(fields, tags, sharedTags) : undefined,
      files: place.files,
      knownAnswers: good || bad ? { good, bad } : NO_ANSWERS,
    })
    const made = await scorers.make({ row: fields, mayHaveDecimalCommas, instruction, own: [] })
    const { environment, refusal } = place
    return { task, environment, scorers: made, reward, refusal, user: user?.settings, isTextOnly }
  }

  const faults = new RowFaults(file)
  const chosen = (await chooseRows(rows, entry, faults)).reverse()
  const parts: TaskParts[] = []
  // Each row is let go once its task is made.
  for (let row = chosen.pop(); row; row = chosen.pop()) {
    requireRoom(row)
    try {
      parts.push(await partsOf(row))
    } catch (error) {
      faults.add(row, error)
    }
  }
  faults.throwAny()
  return parts
}

/** A row that lacks the field, or leaves it empty, has no such answer. */
function knownAnswer(entry: TaskEntry, key: 'good_answer' | 'bad_answer'): Template<string | undefined> {
  const source = entry[key]
  if (source === undefined) return () => undefined
  const [fields, fill] = [fieldsIn(source), templateOf(source, key)]
  return (row) => (fields.every((field) => isFilled(row, field)) ? fill(row) : undefined)
}

function isFilled(row: JsonObject, field: string): boolean {
  return /\S/.test(asWords(fieldOf(row, field) ?? null, field))
}

/** Rows with the same tags share them. */
function tagsOf(fields: JsonObject, names: string[], shared: Map<string, Tags>): Tags {
  const entries = names.flatMap((name) => {
    const value = valueAt(fields, name)
    const values = tagValues(value, name)
    return values.length > 0 ? [[name, Array.isArray(value) ? values : values[0]]] : []
  })
  const key = JSON.stringify(entries)
  const tags = shared.get(key) ?? Object.fromEntries(entries)
  shared.set(key, tags)
  return tags
}
