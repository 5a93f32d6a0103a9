import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const TAIL_LENGTH = 400
const STEP_LENGTH = 160
const MAX_STEPS = 8

const SIGNS: [RegExp, string][] = [
  [/([\w.+-]{1,80}): (?:command )?not found/g, 'the command $1'],
  [/FileNotFoundError: \[Errno 2\] No such file or directory: '([\w+-]{1,80})'/g, 'the command or file $1'],
  [/No module named '?([\w.]{1,80})/g, 'the Python module $1'],
  [/No matching distribution found for ([\w.=-]{1,80})/g, 'the Python package $1'],
  [/Cannot find (?:module|package) '([^'/.][^']{0,80})'/g, 'the Node package $1'],
  [
    /(?:Could not resolve host:|Temporary failure resolving) '?([\w.-]{1,200})/g,
    'a route to $1 (see verifier.network)',
  ],
  [/no secret (\w{1,80}) is granted/g, 'the secret $1 (see verifier.secrets)'],
  [/(Read-only file system|E: List directory \/var\/lib\/apt)/g, 'the right to install software'],
]

/** Why a solution or its verifier may have failed, from the logs in a trial's folder. Each finding starts a line. */
export function diagnose(folder: string, unbuilt: string[] = []): string {
  const read = (name: string): string => readLog(folder, name)
  const errors = { solution: read('stderr.log'), verifier: read('verifier/stderr.log') }
  const logs = [
    errors.solution,
    errors.verifier,
    ...['stdout.log', 'verifier/stdout.log', 'unset-variables.log'].map(read),
  ].join('\n')
  const lacks = new Set(
    SIGNS.flatMap(([sign, lack]) => [...logs.matchAll(sign)].map(([, name = '']) => lack.replace('$1', name))),
  )
  const steps = unbuilt
    .slice(0, MAX_STEPS)
    .map((step) => `\n  ${step.length > STEP_LENGTH ? `${step.slice(0, STEP_LENGTH)}…` : step}`)
  return [
    lacks.size > 0 ? `\nIt needs what this host lacks: ${[...lacks].join(', ')}.` : '',
    steps.length > 0
      ? `\nNo image is built, so the host has to supply what these steps of its Dockerfile would:${steps.join('')}`
      : '',
    ...Object.entries(errors).map(([who, text]) => text && `\nThe ${who} said: ${text.slice(-TAIL_LENGTH)}`),
  ].join('')
}

/** The commands and modules that a verifier could not find. */
export function missedByVerifier(folder: string): string[] {
  const logs = `${readLog(folder, 'verifier/stderr.log')}\n${readLog(folder, 'verifier/stdout.log')}`
  const sign =
    /(?:line|sh:) \d+: ([\w.+-]{1,80}): (?:command )?not found|No module named '?(\w{1,80})|Cannot find (?:module|package) '([^'/.][^']{0,80})/g
  return [...logs.matchAll(sign)].map(([, ...names]) => names.join(''))
}

function readLog(folder: string, name: string): string {
  const file = join(folder, 'logs', name)
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : ''
}
