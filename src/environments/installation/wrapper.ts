import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { look } from '../../files/paths.ts'
import { isSource } from './imports.ts'

const OWN_FOLDER =
  /\$\((?:cd|dirname|readlink|realpath)\b.*(?:\$0|BASH_SOURCE)[^)\n]*\)(?:[^()\n]*(?:pwd(?: -P)?|")\))*|\$\{0%\/\*\}/g
const ASSIGNMENT = /^\s*(?:export +)?(\w+)=(.*)$/
const WORD = /(?:"[^"]*"|'[^']*'|[^\s"';])+/g
const MAX_VALUE_LENGTH = 4096

/**
 * The programs and scripts to which a shell script hands over: those on a line with `exec` or `"$@"`.
 * Each is an absolute path, or a name to look for on PATH. No other file that it mentions counts.
 */
export function wrappedPrograms(script: string, folder: string): string[] {
  const variables = new Map([['HOME', homedir()]])
  const expand = (word: string): string =>
    word
      .replace(/["']/g, '')
      .replace(/\$\{?(\w+)(?::?-([^}]*))?\}?/g, (_, name, fallback) => variables.get(name) ?? fallback ?? '')
      .replaceAll('\0', () => folder)
      .slice(0, MAX_VALUE_LENGTH)
  const programs: string[] = []
  for (const written of script.replaceAll('\\\n', ' ').split('\n')) {
    if (written.length > MAX_VALUE_LENGTH || /^\s*#/.test(written)) continue
    const line = written.replace(OWN_FOLDER, '\0')
    if (/\bexec |\$@/.test(line)) {
      const words = (line.match(WORD) ?? []).filter((word) => !/^(exec|env|\w+=.*)$/.test(word)).map(expand)
      programs.push(
        ...words
          .filter((word) => word.startsWith('/'))
          .map((word) => resolve(word))
          .filter(isRunnable),
      )
      if (/^[\w.-]+$/.test(words[0] ?? '')) programs.push(...words.slice(0, 1))
    } else {
      const [, name, value = ''] = ASSIGNMENT.exec(line) ?? []
      if (name) variables.set(name, expand(value.match(WORD)?.[0] ?? ''))
    }
  }
  return programs
}

function isRunnable(path: string): boolean {
  const stats = look(path)
  return stats?.isFile() === true && ((stats.mode & 0o111) !== 0 || isSource(path))
}
