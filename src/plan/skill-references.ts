// A skill may point outside its folder, as a plugin's skills do to its scripts. Those files are installed with it.
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { basename, dirname, extname, join, normalize, relative } from 'node:path'
import type { Skill } from '../contracts/plan.ts'
import { importedFiles, isSource } from '../environments/installation/imports.ts'
import { entryOf, isEvals, offeredFiles, readSkill, SKILL_FILE, skillFile, withFiles } from '../evidence/skill.ts'
import { ancestors, isWithin, look } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'

const MAX_TEXT_BYTES = 1024 * 1024
const PATH = String.raw`[\p{L}\p{N}_@+./-]`
/** A path that starts with `../`, or with a variable or a command that gives a folder, or with the plugin's root. */
const REFERENCE = new RegExp(
  String.raw`(CLAUDE_PLUGIN_ROOT\}?["']?/|CLAUDE_SKILL_DIR\}?["']?/|\$\w+/(?=\.\./)|(?<!${PATH})(?:\.?/)?(?=\.\./))(${PATH}*)`,
  'gu',
)

export interface Reach {
  /** The real place of each file that is installed, by its path from the skill's folder. */
  files: Map<string, string>
  /** The real folder of its plugin, or else the one two levels above the skill. No reference may leave it. */
  root: string
  /** The way from the skill to what it means by `CLAUDE_PLUGIN_ROOT`, if it uses that. */
  pluginRoot: string | null
  /** Paths in `SKILL.md` that lead outside, to nothing. */
  missing: string[]
}

/** A skill with the files that it points to. It reads them all, so a large one is read off the main thread. */
export function readWholeSkill(folder: string): { skill: Skill; missing: string[] } {
  const own = readSkill(folder)
  const { files, pluginRoot, missing } = reachOf(folder)
  const outside = [...files].filter(([path]) => isOutside(path)).map(([path, real]) => skillFile(path, real))
  return { skill: withFiles({ ...own, pluginRoot }, [...own.files, ...outside]), missing }
}

/** Follows the references in a skill's text files, and in those to which they lead. They are found by pattern. */
export function reachOf(folder: string): Reach {
  const real = realpathSync(folder)
  const plugin = ancestors(real).find((above) => existsSync(join(above, '.claude-plugin/plugin.json')))
  const reach: Reach = {
    files: offeredFiles(folder),
    root: plugin ?? join(real, '../..'),
    pluginRoot: null,
    missing: [],
  }
  const toRoot = relative(real, reach.root) || '.'
  const followed = new Set<string>()
  for (const [from, file] of reach.files) {
    for (const [written, start = '', rest = ''] of textOf(file).matchAll(REFERENCE)) {
      const isFromRoot = start.startsWith('CLAUDE_PLUGIN_ROOT')
      // A skill that was once a whole plugin means its own folder by the plugin's root.
      const bases = start.startsWith('CLAUDE_SKILL_DIR') ? ['.'] : [isFromRoot ? toRoot : dirname(from), '.']
      // A full stop may end the sentence.
      const paths = bases.map((base) => normalize(join(base, rest.replace(/(?<=[^./])\.+$/, ''))).replace(/\/$/, ''))
      const path = paths.find((path) => existsSync(join(real, path)))
      if (path === undefined && from === SKILL_FILE && (isFromRoot || paths.every(isOutside)))
        reach.missing.push(written)
      if (path === undefined) continue
      if (isFromRoot) reach.pluginRoot ??= bases[paths.indexOf(path)] ?? null
      // A folder that holds the skill is a place to start from, and no file to bring.
      if (!isOutside(path) || isWithin(dirname(real), join(real, path)) || followed.has(path)) continue
      followed.add(path)
      const fault = faultIn(join(real, path), reach.root)
      if (fault) throw new ConfigError({ file, message: `points to "${written}", ${fault}` })
      for (const [brought, place] of filesAt(path, real)) if (!reach.files.has(brought)) reach.files.set(brought, place)
    }
  }
  return reach
}

export function isOutside(path: string): boolean {
  return path === '..' || path.startsWith('../')
}

/** A file, or a folder's files. A script brings its own folder, or if that holds the skill, what it imports. */
function filesAt(path: string, skill: string): [path: string, real: string][] {
  const target = join(skill, path)
  const isFile = look(target)?.isFile() === true
  const isScript = isFile && (isSource(target) || (!extname(target) && textOf(target).startsWith('#!')))
  const bringsFolder = isScript && !isWithin(skill, dirname(target)) && !entryOf(dirname(target))
  if (isFile && !bringsFolder) {
    const files = isScript ? importedFiles(target, '', dirname(target)) : [target]
    return files.map((file) => [join(dirname(path), relative(dirname(target), file)), realpathSync(file)])
  }
  const folder = isFile ? dirname(path) : path
  const files = [...offeredFiles(join(skill, folder))].filter(([inner]) => !basename(inner).startsWith('.env'))
  return files.map(([inner, real]) => [join(folder, inner), real])
}

function faultIn(target: string, root: string): string | null {
  if (!isWithin(target, root)) return `which lies outside ${root}. Copy it into the skill, or link to it from there.`
  const parts = ancestors(target).filter((above) => above !== root && isWithin(above, root))
  const isPrivate = parts.some((part) => isEvals(part) || /^\.(env|git$|aec$)/.test(basename(part)))
  return isPrivate ? 'which no agent may read' : null
}

/** Empty for a file that is large or not text. */
function textOf(file: string): string {
  if ((look(file)?.size ?? 0) > MAX_TEXT_BYTES) return ''
  const bytes = readFileSync(file)
  return bytes.includes(0) ? '' : bytes.toString()
}
