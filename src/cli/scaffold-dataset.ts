// Starts a suite from a data set. It guesses which fields are which, and writes the guess down for the user to check.
import { existsSync } from 'node:fs'
import { parse, relative, resolve } from 'node:path'
import { stringify } from 'yaml'
import type { JsonObject } from '../contracts/json.ts'
import { ConfigError } from '../input/errors.ts'
import { onlyNumberIn } from '../scorers/last-number.ts'
import { openDataSet } from '../tasks/dataset/read-rows.ts'
import { asWords } from '../tasks/dataset/template.ts'

const ROWS_READ = 1000
const MAX_TAG_VALUES = 20
const QUESTION = /^(question|input|prompt|problem|instruction|query|q)$/i
const ANSWER = /^(answers?|target|expected(.?(answer|output))?|output|ideal|label|solution|a)$/i

export async function filesForDataSet(path: string): Promise<{ files: Record<string, string>; next: string[] }> {
  const suite = `suites/${
    parse(path)
      .name.replace(/[^\p{L}\p{N}_-]+/gu, '-')
      .replace(/^-/, '')
      .slice(0, 80) || 'questions'
  }.yaml`
  if (existsSync(suite)) throw new ConfigError(`${suite} exists already. Move it, or start in another folder.`)
  const rows: JsonObject[] = []
  for await (const { fields } of (await openDataSet(resolve(path))).rows) if (rows.push(fields) === ROWS_READ) break
  const names = Object.keys(rows[0] ?? {}).filter((name) => !/[{}\n]/.test(name) && rows.every((row) => name in row))
  const valuesOf = (name: string): string[] => rows.map((row) => asWords(row[name], name))
  const id = names.find((name) => /^_?id$/i.test(name) && new Set(valuesOf(name)).size === rows.length)
  const free = names.filter((name) => name !== id)
  const question = free.find((name) => QUESTION.test(name)) ?? free.find((name) => !ANSWER.test(name))
  const answer = free.find((name) => ANSWER.test(name)) ?? free.find((name) => name !== question)
  if (!question || !answer)
    throw new ConfigError({ file: resolve(path), message: 'needs rows that each have a question and an answer' })
  const isTag = (name: string): boolean => new Set(valuesOf(name)).size <= Math.min(MAX_TAG_VALUES, rows.length / 2)
  const tags = free.filter((name) => name !== question && name !== answer && isTag(name))
  const isNumeric = valuesOf(answer).every((value) => onlyNumberIn(value) !== null)
  const entry = {
    dataset: relative('suites', path),
    id: id && `{{${id}}}`,
    instruction: `{{${question}}}\n\n${isNumeric ? 'End your reply with the number.' : 'Reply with only the answer.'}\n`,
    tags: tags.length > 0 ? tags : undefined,
    good_answer: `{{${answer}}}`,
    scorers: { right: isNumeric ? { number: `{{${answer}}}` } : { equals: `{{${answer}}}`, ignore_case: true } },
  }
  const text = `# yaml-language-server: $schema=../node_modules/vitest-aec/dist/suite.schema.json
${stringify({ tasks: [entry] }, { lineWidth: 0 })}agents:
  # It gives each row's good answer, and needs no key. For a real model, set the provider's key and add:
  #   bare: { harness: model, model: openai/gpt-5.5 }
  known: { harness: oracle }
`
  const guess = `"${question}" is taken for the question and "${answer}" for the answer. Check that in ${suite}.`
  return { files: { [suite]: text }, next: [guess, 'Run it: npx aec run', 'Read the results: npx aec view'] }
}
