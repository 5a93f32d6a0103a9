// Writes the pages of docs/reference that come from the schemas and the command line. With --check, it only compares.
import { readFileSync, writeFileSync } from 'node:fs'
import { execa } from 'execa'
import { createProgram } from '../dist/src/cli/program.js'
import { recordSchema } from '../dist/src/contracts/record.js'
import { configSchema, suiteSchema } from '../dist/src/contracts/suite-schema.js'

const NOTE = '<!-- Written by scripts/write-reference.mjs. Edit the source, and run "npm run docs". -->'
const WORDS = { string: 'text', integer: 'whole number', boolean: 'true or false', object: 'mapping', array: 'list' }

/** Text for a table's cell. Outside code, Markdown would take `<dir>` for a tag. */
const cell = (text = '') =>
  text.replaceAll('|', '\\|').replace(/`[^`]*`|</g, (found) => (found === '<' ? '&lt;' : found))
const table = (header, rows) =>
  [header, header.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n')

function typeOf(schema) {
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].join(', or ')
  if (schema.enum || 'const' in schema) return (schema.enum ?? [schema.const]).map((one) => `\`${one}\``).join(', ')
  const names = [schema.type ?? 'any'].flat()
  return names.length > 2 ? 'text' : names.map((name) => WORDS[name] ?? name).join(' or ')
}

/** The mapping whose keys lie below a schema, and the step to it: into a list, or below a name. */
function below(schema, step = '') {
  if (schema.properties) return { schema, step }
  if (schema.anyOf) return schema.anyOf.map((one) => below(one, step)).find(Boolean)
  if (schema.items) return below(schema.items, `${step}[]`)
  return typeof schema.additionalProperties === 'object' ? below(schema.additionalProperties, `${step}.NAME`) : null
}

/** A table for each mapping. One that stands in several places is given once. */
function sections(title, root, skip = []) {
  const titles = new Map([[JSON.stringify(root.properties), title]])
  const queue = [[title, '', root]]
  const texts = []
  for (const [name, path, { properties }] of queue) {
    const rows = Object.entries(properties).map(([key, schema]) => {
      const inner = !skip.includes(key) && below(schema)
      if (!inner || Object.keys(inner.schema.properties).length === 0)
        return [`\`${key}\``, typeOf(schema), schema.description]
      const [own, id] = [path + key + inner.step, JSON.stringify(inner.schema.properties)]
      if (!titles.has(id)) queue.push([`\`${own}\``, `${own}.`, inner.schema])
      if (!titles.has(id)) titles.set(id, own)
      const anchor = titles
        .get(id)
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-')
      return [`[\`${key}\`](#${anchor})`, typeOf(schema), schema.description ?? inner.schema.description]
    })
    texts.push(`${path ? '###' : '##'} ${name}\n\n${table(['Key', 'Takes', 'Meaning'], rows)}`)
  }
  return texts
}

function commandSections(command, above) {
  const name = `${above} ${command.name()}`
  const helper = command.createHelp()
  const rows = [
    ...helper.visibleArguments(command).map((one) => [`\`${one.name()}\``, helper.argumentDescription(one)]),
    ...command.options.map((one) => [`\`${one.flags}\``, helper.optionDescription(one)]),
  ]
  const sentence = command.description().replace(/^./, (first) => first.toUpperCase())
  const own = [`## ${name}`, `${sentence}.`, `\`\`\`sh\n${name} ${command.usage()}\n\`\`\``]
  if (rows.length > 0) own.push(table(['Argument', 'Meaning'], rows))
  return [...own, ...command.commands.flatMap((inner) => commandSections(inner, name))]
}

const pages = {
  keys: [
    '# Keys',
    'Every key of a suite and of `aec.config.ts`. [Suites](suites.md) has the rules that go with them.',
    ...sections('A suite', suiteSchema),
    ...sections('The config', configSchema, ['suites', 'defaults', 'prices']),
  ],
  records: [
    '# Records',
    'Every field of a `record.json`. Unknown is null, never 0. [Evidence](evidence.md) says where records lie, and when one is valid.',
    ...sections('A record', recordSchema).map((text) => text.replace('| Key | Takes |', '| Field | Holds |')),
  ],
  commands: [
    '# Commands',
    'Start each with `npx`. [Running](running.md) has the variables and the exit codes.',
    ...createProgram().commands.flatMap((command) => commandSections(command, 'aec')),
  ],
}

for (const [name, parts] of Object.entries(pages)) {
  const file = `docs/reference/${name}.md`
  const formatter = { input: [NOTE, ...parts].join('\n\n'), preferLocal: true, stripFinalNewline: false }
  const { stdout: text } = await execa('biome', ['format', `--stdin-file-path=${file}`], formatter)
  if (!process.argv.includes('--check')) writeFileSync(file, text)
  else if (readFileSync(file, 'utf8') !== text) throw new Error(`${file} is out of date. Run "npm run docs".`)
}
