import type { FromSchema } from './from-schema.ts'
import { ISOLATION_MODES } from './isolation.ts'
import { PROVIDERS, THINKING_LEVELS } from './providers.ts'
import { baseUrl, count, flag, model, shellCommand, size, text, texts } from './schema-parts.ts'
import { rowKeys, scorers, user } from './scorer-schema.ts'

const dollars = { type: 'number', exclusiveMinimum: 0, expected: 'a number of dollars above 0' } as const
const share = { type: 'number', minimum: 0, maximum: 1, expected: 'a number from 0 to 1' } as const
const name = {
  type: 'string',
  pattern: '^[\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_.+@ -]{0,79}$',
  expected: 'a name of up to 80 letters, digits, spaces and "_.+@-"',
} as const
const variable = { type: 'string', pattern: '^[A-Za-z_][A-Za-z0-9_]*$', expected: 'the name of a variable' } as const
const word = { type: ['string', 'number', 'boolean'], pattern: '^[^\\u0000]*$', expected: 'text with no NUL' } as const
const env = {
  type: 'object',
  propertyNames: variable,
  additionalProperties: word,
  description: 'Variables to set, as they are typed. They are recorded, so keep keys in `secrets`.',
} as const
const options = { type: 'object', additionalProperties: {}, description: "The harness's own settings." } as const
export const host = {
  type: 'string',
  pattern: '^((\\*\\.)?[A-Za-z0-9_-]+(\\.[A-Za-z0-9_-]+)*|\\[[0-9a-fA-F:]+\\])(:[0-9]{1,5})?$',
  expected: 'a host, "*.host" or "host:port", with no scheme or path',
} as const

const grants = {
  mounts: { ...texts, description: 'Host paths that may be read.' },
  secrets: {
    ...texts,
    items: variable,
    description: 'Variables taken from the host by name. Their values, of 4 characters or more, are redacted.',
  },
  network: { ...texts, items: host, description: 'Hosts that may be reached: `host`, `*.host` or `host:port`.' },
} as const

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
const taskSettings = {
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

const taskEntry = {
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

const rate = { type: 'number', minimum: 0, expected: 'dollars for a million tokens, 0 or more' } as const
const prices = {
  type: 'object',
  propertyNames: model,
  additionalProperties: {
    type: 'object',
    additionalProperties: false,
    required: ['input', 'output'],
    properties: {
      input: { ...rate, description: 'For input that is not cached.' },
      output: { ...rate, description: 'For output, with thoughts.' },
      cache_read: { ...rate, description: 'Default: as `input`.' },
      cache_write: { ...rate, description: 'Default: as `input`.' },
      cache_write_1h: { ...rate, description: "For Anthropic's one-hour cache. Default: twice `input`." },
    },
  },
  description: 'Dollars for a million tokens, by "provider/id". They replace the bundled prices.',
} as const

const mcpServer = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping with "command" or "url"',
  properties: {
    command: {
      anyOf: [text, { type: 'array', items: word, minItems: 1 }],
      expected: 'the program and its arguments, such as [node, ./server.mjs]',
      description: "A stdio server. The agent starts it, in the agent's own sandbox.",
    },
    env,
    url: {
      type: 'string',
      pattern: '^https?://(?![^/]*@)\\S+$',
      expected: 'an http or https URL with no user or token',
      description: 'A running server. The agent is granted its host and port.',
    },
    headers: { type: 'object', additionalProperties: text, description: 'For `url`.' },
    transport: { type: 'string', enum: ['http', 'sse'], description: 'For `url`. Default: http.' },
  },
} as const
const mcp_servers = {
  type: 'object',
  propertyNames: {
    type: 'string',
    pattern: '^[A-Za-z0-9][\\w-]{0,39}$',
    expected: 'a name of letters, digits and "_-"',
  },
  additionalProperties: mcpServer,
  description: 'MCP servers that the agent gets, by name.',
} as const

const thinking = {
  type: 'string',
  enum: THINKING_LEVELS,
  description: 'How hard the model thinks. Default: as the harness does.',
} as const
const values = {
  type: 'array',
  minItems: 1,
  uniqueItems: true,
  items: {},
  expected: 'a list of values, none twice',
} as const
const matrix = {
  type: 'object',
  minProperties: 1,
  properties: {
    model: { ...values, items: model, description: 'Models, each as "provider/id".' },
    thinking: { ...values, items: thinking, description: 'Levels of thinking.' },
    options: {
      type: 'object',
      minProperties: 1,
      additionalProperties: values,
      description: 'Lists of values, by the name of an option.',
    },
  },
  additionalProperties: values,
  expected: 'a mapping with lists for "model", "thinking" or keys of "options"',
  description: 'One agent for each combination of these values.',
} as const

const agent = {
  type: 'object',
  additionalProperties: false,
  required: ['harness'],
  properties: {
    harness: { ...text, description: 'A built-in harness, or the path of a file that exports one.' },
    model: { ...model, description: '"provider/id", such as openai/gpt-5.5.' },
    thinking,
    matrix,
    base_url: baseUrl,
    gateway: { ...flag, description: 'False sends model calls direct, through `secrets` and `network`.' },
    allow: {
      type: 'object',
      additionalProperties: false,
      description: 'What the gateway lets through beside calls to `model`.',
      properties: {
        models: {
          ...texts,
          items: model,
          description: 'Other models of the same provider, for calls or for embeddings.',
        },
        hosted_tools: { ...texts, description: 'Tools that the provider runs, such as web_search.' },
      },
    },
    command: {
      type: 'array',
      items: word,
      minItems: 1,
      expected: 'a list of the program and its arguments, such as [node, ./agent.mjs]',
      description: 'The program and its arguments. An item that starts with ./ or ../ is a path.',
    },
    root: { ...text, description: "The agent's own folder, which is mounted and digested whole." },
    env,
    options,
    mcp_servers,
    ...grants,
  },
} as const

const treatment = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping; write {} for none',
  properties: {
    skills: { ...texts, description: 'Paths, globs, `aec:NAME` or `prime:NAME`.' },
    instruction: { ...text, description: "Appended to the task's instruction." },
    instruction_file: { ...text, description: "A file whose text is appended to the task's instruction." },
    env,
    options,
    mcp_servers,
  },
} as const

const increase = {
  type: 'string',
  pattern: '^\\d+(\\.\\d+)? ?%$',
  expected: 'a percentage, such as 25%',
} as const

const gate = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping with "baseline" or "control"',
  description: 'One test case that fails if the score has fallen.',
  properties: {
    baseline: { ...text, description: 'The file of stored rewards to compare with. --update-baseline writes it.' },
    control: { ...text, description: 'An agent or a treatment of this suite to compare with instead.' },
    margin: {
      type: 'number',
      exclusiveMinimum: 0,
      exclusiveMaximum: 1,
      expected: 'a number above 0 and below 1',
      description: 'The drop that a pass must rule out. Default: 0.1.',
    },
    alpha: {
      type: 'number',
      minimum: 1e-6,
      exclusiveMaximum: 0.5,
      expected: 'a number from 0.000001 to below 0.5',
      description: 'The chance of a false alarm, and of passing a drop of the margin. Default: 0.05.',
    },
    max_increase: {
      type: 'object',
      additionalProperties: false,
      expected: 'a mapping such as { cost_usd: 25% }',
      description: "The rise in a trial's mean cost, tokens or time that fails the gate.",
      properties: {
        cost_usd: { ...increase, description: 'A share, such as 25%.' },
        tokens: { ...increase, description: 'A share, such as 25%.' },
        time: { ...increase, description: 'A share, such as 50%.' },
      },
    },
    masks: {
      ...texts,
      description:
        'Regular expressions for further text that differs from run to run, and that replay should pass over.',
    },
    max_invalid: { ...share, description: "The share of an arm's trials that may be invalid. Default: 0.1." },
    early_stop: { ...flag, description: 'Whether to stop once the verdict is settled. Default: true.' },
    on_inconclusive: {
      type: 'string',
      enum: ['warn', 'fail'],
      description: 'What to do when noise leaves the verdict open. Default: warn.',
    },
  },
} as const

const isolationMode = { type: 'string', enum: ['sandbox', ...ISOLATION_MODES] } as const

const settings = {
  agents: {
    type: 'object',
    propertyNames: name,
    additionalProperties: agent,
    minProperties: 1,
    description: 'By name. Required, here or in `defaults`.',
  },
  treatments: {
    type: 'object',
    propertyNames: name,
    additionalProperties: treatment,
    minProperties: 1,
    description: 'The first is the control. Default: one, `open`.',
  },
  repetitions: { ...count, description: 'Trials for each task, agent and treatment. Default: 1.' },
  retries: {
    type: 'integer',
    minimum: 0,
    maximum: 20,
    description: 'Further attempts at an invalid trial. A valid one never runs twice. Default: 2.',
  },
  min_reward: { ...share, description: 'Fails any trial that scores less.' },
  isolation: {
    anyOf: [isolationMode, { type: 'array', items: isolationMode, minItems: 1 }],
    expected: 'an isolation mode or a list of them',
    description: 'Of a list, the earliest mode that can start here is used. Default: sandbox.',
  },
  limits: {
    type: 'object',
    additionalProperties: false,
    description: 'For each trial.',
    properties: {
      time: {
        type: ['string', 'number'],
        exclusiveMinimum: 0,
        pattern: '^(?=.*[1-9])([0-9]+(\\.[0-9]+)? ?(ms|s|m|h) ?)+$',
        expected: 'seconds, or a duration such as 90s, 15m or 1h30m',
        description:
          "The agent's time, for each step: seconds, or a duration such as 90s or 1h30m. Default: the task's; else 30m for a world, and otherwise none.",
      },
      cost_usd: { ...dollars, description: 'Dollars, over the root agent and its descendants. Default: none.' },
      actions: { ...count, description: "World actions, refused ones too. Default: the world's, or else 10,000." },
      sessions: { ...count, description: "Starts of the agent. Default: the world's, or else 100." },
      model_calls: { ...count, description: 'Over the root agent and its descendants. Default: none.' },
      tokens: {
        ...count,
        description: 'Over the root agent and its descendants, cached ones included. Default: none.',
      },
      memory: { ...size, description: "A size such as 512M. Default: the task's, or else 8G." },
      processes: { ...count, description: 'Processes alive at once. Default: 1,024.' },
      disk: { ...size, description: "A size such as 4G. Default: the task's, or else 10G." },
    },
  },
  budget: {
    type: 'object',
    additionalProperties: false,
    required: ['cost_usd'],
    properties: { cost_usd: { ...dollars, description: 'Dollars, over agents, judges and simulated users.' } },
    description: "For the suite's whole run, with retries and resumes.",
  },
  prices,
  verifier: {
    type: 'object',
    additionalProperties: false,
    properties: {
      ...grants,
      model: { ...model, description: "A model that verifiers may call through the gateway, and the judges' default." },
      base_url: baseUrl,
    },
    description:
      "What verifiers and `command` scorers are granted. The health check's solution has it too. Default: nothing.",
  },
  gate,
  ...taskSettings,
} as const

export const suiteSchema = {
  type: 'object',
  additionalProperties: false,
  required: ['tasks'],
  expected: 'a mapping with "tasks" and "agents"',
  properties: {
    name: { ...name, description: "Unique in the project. Default: the file's stem." },
    tasks: {
      type: 'array',
      minItems: 1,
      expected: 'a list of one or more tasks',
      items: { anyOf: [text, taskEntry], expected: 'a path, or a mapping with "path", "dataset" or "world"' },
      description: 'Each entry is the path of packages, or a mapping.',
    },
    ...settings,
  },
} as const

export const configSchema = {
  type: 'object',
  additionalProperties: false,
  properties: {
    include: {
      ...texts,
      description:
        'Globs of suite files. A file in a package, a skill or a run is never one. Default: `suites/**/*.{yaml,yml}`.',
    },
    suites: {
      type: 'array',
      items: { ...suiteSchema, required: ['name', 'tasks'] },
      description: 'Suites with the keys above. Each needs a `name`.',
    },
    defaults: {
      type: 'object',
      additionalProperties: false,
      properties: settings,
      description:
        "Any key of a suite but `name` and `tasks`. A suite's own key replaces it, but `limits` are merged one by one.",
    },
    prices,
    queue: { ...text, description: 'The Redis URL of a queue that `aec worker` processes serve.' },
    store: {
      ...text,
      description: "The URL of an S3-compatible bucket, or a shared folder, that carries workers' evidence.",
    },
    concurrency: {
      ...count,
      description: 'Trials at once, over all suites. Default: 4, whatever the number of cores.',
    },
    providers: {
      type: 'object',
      propertyNames: { type: 'string', enum: PROVIDERS },
      additionalProperties: {
        type: 'object',
        additionalProperties: false,
        required: ['concurrency'],
        properties: { concurrency: { ...count, description: "Trials at once on this provider's models." } },
      },
      description: 'By the name of a provider, such as anthropic.',
    },
  },
} as const

export type SuiteConfig = FromSchema<typeof suiteSchema>
export type ProjectConfig = FromSchema<typeof configSchema>
export type TaskEntry = FromSchema<typeof taskEntry>
export type TaskSettings = Pick<TaskEntry, keyof typeof taskSettings>
export type AgentConfig = FromSchema<typeof agent>
export type McpServerConfig = FromSchema<typeof mcpServer>
export type TreatmentConfig = FromSchema<typeof treatment>

/** One task under one agent and treatment. */
export interface TrialOptions
  extends Pick<SuiteConfig, 'isolation' | 'limits' | 'prices' | 'verifier' | 'retries'>,
    TaskSettings {
  task: string | TaskEntry
  agent: Omit<AgentConfig, 'matrix'> & { name?: string }
  treatment?: TreatmentConfig & { name?: string }
}
