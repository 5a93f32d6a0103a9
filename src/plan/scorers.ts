import type { JsonObject } from '../contracts/json.ts'
import type { Grants } from '../contracts/plan.ts'
import type { Scorer } from '../contracts/scorer.ts'
import type { ScorerConfig } from '../contracts/scorer-schema.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { absolute } from '../files/absolute.ts'
import { look } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { parseJson } from '../input/json.ts'
import { readUserText } from '../input/user-files.ts'
import { suggest } from '../input/validate.ts'
import { readYaml } from '../input/yaml.ts'
import { CheckScorer } from '../scorers/check.ts'
import { JudgeScorer } from '../scorers/judge/index.ts'
import { Judge } from '../scorers/judge/judge.ts'
import { loadOwnScorer } from '../scorers/load-own.ts'
import { OwnScorer } from '../scorers/own.ts'
import { compile, fieldsIn } from '../tasks/dataset/template.ts'
import { checkOf, withDecimalPoints } from './checks.ts'
import { planCommandScorer } from './command-scorer.ts'
import { shown } from './paths.ts'
import type { SuitePlanning } from './planning.ts'
import { kindOf, namesFile, OWN_VERIFIER, type ScorerKind, scorerFiles, specOf } from './scorer-spec.ts'
import { checkSideModel } from './side-models.ts'
import { placed, templateOf } from './templates.ts'

const MAX_SCHEMA_BYTES = 2 ** 20

/** One task, as its scorers need it. */
interface Subject {
  row: JsonObject
  mayHaveDecimalCommas?: boolean
  instruction?: string
  /** Its package's verifier, or its world's evaluation. */
  own: Scorer[]
}

type Maker = (subject: Subject) => Scorer | Scorer[] | Promise<Scorer>

interface Terms {
  name: string
  spec: ScorerConfig
  /** The absolute path of something that the suite names, which must exist. */
  find(path: string): string
  hasUser: boolean
  grants: Grants
  planning: SuitePlanning
}

export interface PlannedScorers {
  /** True if one of them starts a program. */
  needFiles: boolean
  make(subject: Subject): Promise<Scorer[]>
}

/** The `scorers` of an entry, or else of its suite. Null if there are none. */
export async function planScorers(
  entry: TaskEntry,
  grants: Grants,
  planning: SuitePlanning,
): Promise<PlannedScorers | null> {
  const { config, folderOf } = planning.declaration
  const declared = entry.scorers ?? config.scorers
  if (!declared) return null
  const folder = folderOf(entry.scorers ? 'tasks' : 'scorers')
  for (const file of scorerFiles(declared, folder)) {
    planning.hidden.add(file)
    planning.dependencies.add(file)
  }
  const find = (path: string): string => {
    const file = absolute(folder, path)
    if (!look(file)) throw new ConfigError(`"${path}" does not exist (looked at ${shown(file)})`)
    return file
  }
  const hasUser = Boolean(entry.user ?? config.user)
  const kinds = new Set<ScorerKind | typeof OWN_VERIFIER>()
  const makers: [string, Maker][] = []
  for (const [name, given] of Object.entries(declared)) {
    const place = `the scorer "${name}"`
    try {
      const kind = given === OWN_VERIFIER ? given : kindOf(specOf(given))
      kinds.add(kind)
      makers.push([
        place,
        await (MAKERS[kind] ?? checkMaker)({ name, spec: specOf(given), find, hasUser, grants, planning }),
      ])
    } catch (error) {
      throw placed(place, error)
    }
  }
  if (!kinds.has('module') && !kinds.has(OWN_VERIFIER))
    checkReward(entry.reward ?? config.reward, Object.keys(declared))
  return {
    needFiles: kinds.has('command'),
    async make(subject) {
      const scorers: Scorer[] = []
      for (const [place, make] of makers) {
        try {
          scorers.push(...[await make(subject)].flat())
        } catch (error) {
          throw placed(place, error)
        }
      }
      // An array that has grown keeps room for more, and there is one for each row.
      return scorers.slice()
    },
  }
}

const MAKERS: Record<string, (terms: Terms) => Maker | Promise<Maker>> = {
  [OWN_VERIFIER]:
    () =>
    ({ own }) => {
      if (own.length === 0)
        throw new ConfigError(`"${OWN_VERIFIER}" is a package's or a world's own, and a row has none`)
      return own
    },

  command({ name, spec, find, grants, planning }) {
    const fill = templateOf(spec)
    return ({ row }) => {
      const { command = '', files, timeout } = fill(row)
      return planCommandScorer(name, { command, files: files && find(files), timeout }, grants, planning)
    }
  },

  module({ name, spec, find, planning }) {
    const fill = templateOf(spec)
    const load = async (path: string): Promise<{ file: string; digest: string }> => {
      const file = find(path)
      const { files, digest } = await planning.shared.once(`scorer ${file}`, () => loadOwnScorer(file))
      for (const imported of files) planning.dependencies.add(imported)
      return { file, digest }
    }
    const loaded = new Map<string, ReturnType<typeof load>>()
    return async ({ row }) => {
      const { module = '' } = fill(row)
      const loading = loaded.get(module) ?? load(module)
      loaded.set(module, loading)
      return new OwnScorer(name, await loading, row, spec.timeout)
    }
  },

  async judge({ name, spec, find, hasUser, planning }) {
    const { judge: given = '', options, trajectory } = spec
    const usual = planning.declaration.config.verifier
    const model = spec.model ?? usual?.model
    if (!model) throw new ConfigError('a judge needs a "model", such as anthropic/claude-haiku-4-5')
    const isUsual = model.split('/')[0] === usual?.model?.split('/')[0]
    const choice = await checkSideModel(
      { model, base_url: spec.base_url ?? (isUsual ? usual?.base_url : null) },
      planning,
    )
    const judge = planning.once(`judge ${JSON.stringify([choice, options])}`, () => new Judge(choice, options))
    const sees = trajectory ? 'trajectory' : hasUser ? 'conversation' : 'answer'
    const fileOf = templateOf(spec.file, 'file')
    const pathOf = namesFile(given) && compile(given, 'path')
    const templateFor = (path?: string): ((row: JsonObject) => string) =>
      planning.once(`rubric ${name} ${path ?? given}`, () => compile(path ? readUserText(find(path)) : given, 'text'))
    return ({ row, instruction: task }) => {
      const fill = templateFor(pathOf ? pathOf(row) : undefined)
      const rubric = (): string => fill(row).trim()
      if (!rubric()) throw new ConfigError('the rubric is empty')
      return new JudgeScorer(name, judge, { rubric, task, file: fileOf(row), sees })
    }
  },
}

function checkMaker({ name, spec, find, planning }: Terms): Maker {
  const { json_schema: given, ...others } = spec
  const pathOf = namesFile(given) && compile(given, 'path')
  const fill = templateOf<ScorerConfig>(pathOf ? others : spec)
  const read = (file: string): unknown =>
    planning.once(`schema file ${file}`, () => readYaml(file, MAX_SCHEMA_BYTES, []).value)
  const takesNumber = fieldsIn(`${spec.number} ${spec.tolerance}`).length > 0
  return ({ row, mayHaveDecimalCommas }) => {
    const filled = takesNumber && mayHaveDecimalCommas ? withDecimalPoints(fill(row)) : fill(row)
    const schema = pathOf ? read(find(pathOf(row))) : filled.json_schema
    const json_schema = (typeof schema === 'string' ? parseJson(schema) : schema) as JsonObject
    const check = checkOf(given === undefined ? filled : { ...filled, json_schema: json_schema ?? null }, planning)
    return new CheckScorer(name, check, filled.file)
  }
}

/** Where every metric is known by its scorer's name, a rule that names another is found before the run. */
function checkReward(rule: TaskEntry['reward'], names: string[]): void {
  if (rule === undefined && names.length > 1 && !names.includes('reward'))
    throw new ConfigError(
      `there are several scorers. Name the one that counts, as in "reward: ${names[0]}", or give weights.`,
    )
  const named = typeof rule === 'object' ? Object.keys(rule) : [rule ?? []].flat()
  const unknown = named.find((name) => !names.includes(name))
  if (unknown)
    throw new ConfigError(`"reward" names "${unknown}", and no scorer has that name.${suggest(unknown, names)}`)
}
