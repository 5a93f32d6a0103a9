import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { list } from '../files/paths.ts'
import { excerptOf } from '../text/excerpt.ts'

const MAX_LOGS = 20
const MISSING_TOOL =
  /(line|sh:) \d+: \S{1,80}: (command )?not found|env: \S{1,80}: No such file|No module named|Cannot find (module|package) '[^'/.]|FileNotFoundError: \[Errno 2\] No such file or directory: '[\w+-]{1,80}'(?<=_execute_child[\s\S]{0,400})/

const SIGNS: [RegExp, string][] = [
  [/([\w.+-]{1,80}): (?:command )?not found/g, 'the command $1'],
  [/FileNotFoundError: \[Errno 2\] No such file or directory: '([\w+-]{1,80})'/g, 'the command or file $1'],
  [/env: \W?([\w.+-]{1,80})\W?: No such file/g, 'the command $1'],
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
export function diagnose(folder: string): string {
  const read = (name: string): string => readLog(folder, name)
  const errors = { solution: read('stderr.log'), verifier: read('verifier/stderr.log') }
  const logs = [errors.solution, verifierLogs(folder), ...['stdout.log', 'unset-variables.log'].map(read)].join('\n')
  const lacks = new Set(
    SIGNS.flatMap(([sign, lack]) => [...logs.matchAll(sign)].map(([, name = '']) => lack.replace('$1', name))),
  )
  return [
    lacks.size > 0 ? `\nIt needs what its environment lacks: ${[...lacks].join(', ')}.` : '',
    ...Object.entries(errors).map(([who, text]) => excerptOf(text) && `\nThe ${who} said: ${excerptOf(text)}`),
  ].join('')
}

/** Whether a verifier's logs say that it could not find a command or a module. */
export function verifierLacksTool(folder: string): boolean {
  return MISSING_TOOL.test(verifierLogs(folder))
}

/** Many verifiers send their tests' output to a file of their own. */
function verifierLogs(folder: string): string {
  const names = list(join(folder, 'logs', 'verifier')).flatMap((entry) => (entry.isFile() ? entry.name : []))
  return names
    .slice(0, MAX_LOGS)
    .map((name) => readLog(folder, `verifier/${name}`))
    .join('\n')
}

function readLog(folder: string, name: string): string {
  const file = join(folder, 'logs', name)
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : ''
}
