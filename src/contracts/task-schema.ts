import type { FromSchema } from './from-schema.ts'
import { count, env, flag, shellCommand, text, texts, word } from './schema-parts.ts'
import { rowKeys, scorers, user } from './scorer-schema.ts'

/** A data set's fields may stand in each of its strings, so the plan checks their values. */
const workspace = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping with "files", "repo" and "ref", or "setup"',
  description: 'What the workspace holds when a trial starts. Default: nothing.',
  properties: {
    files: { ...text, description: 'A folder whose files it gets.' },
    repo: { ...text, description: 'A git repository or bundle, by path or URL.' },
    ref: {
      ...text,
      expected: 'a commit, a tag or a branch, in quotes if it looks like a number',
      description: 'The commit of `repo`. No later one can be reached.',
    },
    setup: { ...shellCommand, description: 'A command that runs once. Its result starts every trial.' },
    network: { ...texts, description: 'The hosts that `setup` may reach.' },
  },
} as const

const services = {
  type: 'object',
  propertyNames: { type: 'string', pattern: '^\\w[\\w.-]{0,62}$', expected: 'a name of letters, digits and "_.-"' },
  additionalProperties: {
    type: 'object',
    additionalProperties: false,
    required: ['command'],
    expected: 'a mapping with "command"',
    properties: {
      command: { ...shellCommand, description: 'Runs the server, in the foreground.' },
      ready: { ...shellCommand, description: 'Succeeds once the server is up.' },
      env,
    },
  },
  description: 'Servers that each trial has to itself, on localhost.',
} as const

/** These may stand in a suite, in `defaults`, or on one `tasks` entry, which wins. */
export const taskSettings = {
  environment: {
    anyOf: [
      { type: 'string', enum: ['host', 'image'] },
      {
        type: 'object',
        additionalProperties: false,
        minProperties: 1,
        maxProperties: 1,
        properties: {
          image: { ...text, description: "An image's name." },
          dockerfile: { ...text, description: 'The path of a Dockerfile, whose folder is its context.' },
        },
        expected: 'a mapping with either "image" or "dockerfile"',
      },
    ],
    expected: '"host", "image", or a mapping with "image" or "dockerfile"',
    description: 'Where a task runs. Default: image for a package that describes one, and otherwise host.',
  },
  internet: { ...flag, description: 'Whether a task gets the network policy of its task.toml. Default: false.' },
  answer_file: {
    type: 'string',
    pattern: '^(?!(.*/)?\\.\\.(/|$))(?!(.*/)?\\.?$)[^\\u0000]+$',
    expected: 'the path of a file in the workspace, such as output.md',
    description: "Where the agent's final text is written if it left no such file. Default: none.",
  },
  workspace,
  services,
  scorers,
  user,
  reward: {
    anyOf: [
      text,
      {
        type: 'object',
        minProperties: 1,
        additionalProperties: { type: 'number', exclusiveMinimum: 0, expected: 'a weight above 0' },
        expected: 'a mapping with at least one metric',
      },
    ],
    expected: "a metric's name, or weights by name",
    description: 'What counts as the reward. Default: the metric "reward", or else the only metric.',
  },
} as const

export const taskEntry = {
  type: 'object',
  additionalProperties: false,
  properties: {
    path: { ...text, description: 'The folder of one package or of several. It may be a glob.' },
    git: {
      type: 'string',
      pattern: '^(?!-)(?!https?://[^/]*@)[^\\u0000-\\u001f]+$',
      expected: "a repository's URL or path, with no user or token in an http URL",
      description: 'A repository that holds the packages. `path` is then a folder in it.',
    },
    ref: {
      type: 'string',
      pattern: '^(?![-+])[^\\u0000- ~^:?*\\[\\\\]+$',
      expected: 'a whole commit id, a tag or a branch, in quotes if it looks like a number',
      description: 'The commit, tag or branch of `git`.',
    },
    check: { ...flag, description: "Whether to run the task's solution before any agent. Default: true." },
    world: { ...text, description: 'A built-in world, or the path of a file that exports one.' },
    profile: { ...text, description: 'A built-in profile, or the path of a JSON file.' },
    seeds: {
      anyOf: [
        { ...count, maximum: 100_000, expected: 'a whole number from 1 to 100000' },
        { type: 'array', items: { type: 'integer', minimum: 0 }, minItems: 1, uniqueItems: true },
      ],
      expected: 'a count or a list of seeds',
      description: 'Generated profiles: 1 to this number, or those listed.',
    },
    ...rowKeys,
    where: {
      type: 'object',
      additionalProperties: { anyOf: [word, { type: 'array', items: word }], expected: 'a value, or a list of values' },
      description: 'The tags that a task must have. Of a list, any one will do.',
    },
    sample: { ...count, description: 'A seeded choice of this many tasks.' },
    ...taskSettings,
  },
} as const

export type TaskEntry = FromSchema<typeof taskEntry>
export type TaskSettings = Pick<TaskEntry, keyof typeof taskSettings>
