import { createRequire } from 'node:module'
import { posix } from 'node:path'
import type { Copy, Env, From, Instruction } from 'dockerfile-ast'
import { parseJson } from '../input/json.ts'
import { readUserText } from '../input/user-files.ts'
import { expandHeredoc, expandWord, type Lookup, splitWords } from './docker-words.ts'

/** They choose or take files in ways that we do not follow. */
const UNFOLLOWED_FLAGS = ['from', 'parents', 'exclude']
/** Stands for what only the build's shell would know. No path holds it. */
const UNKNOWN = '\0'
/** A `cd` between brackets lasts until they close. */
const SUBSHELL = /(^|[;&|])\s*\(([^()]*)\)/g

export interface CopyStep {
  action: 'copy'
  /** Paths or globs in the package, and the files of heredocs. */
  sources: (string | { name: string; text: string })[]
  /** With a last `/` if it was written as a folder. */
  target: string
  executable?: boolean
  line: number
}

/** What a step does to the image's files. Paths are absolute, and those of `rm` and `chmod` may hold `*`. */
export type Step =
  CopyStep | { action: 'mkdir' | 'rm' | 'chmod'; path: string; executable?: boolean; recursive: boolean }

/** What the last stage of a Dockerfile says about files and variables. We build no image, so the rest is only listed. */
export interface Image {
  workdirs: string[]
  env: Record<string, string>
  args: Record<string, string | undefined>
  steps: Step[]
  /** The base image and each step that would have to be built. */
  unbuilt: string[]
}

export function emptyImage(...unbuilt: string[]): Image {
  return { workdirs: [], env: {}, args: {}, steps: [], unbuilt }
}

export function readDockerfile(file: string): Image {
  const { DockerfileParser }: typeof import('dockerfile-ast') = createRequire(import.meta.url)('dockerfile-ast')
  const source = readUserText(file)
  const stages = new Map<string | undefined, Image>()
  const beforeStages = emptyImage()
  let image = beforeStages
  for (const instruction of DockerfileParser.parse(source).getInstructions()) {
    const keyword = instruction.getKeyword()
    const text = instruction.getTextContent().replace(/(\s|\\\n)+/g, ' ')
    const here = image.workdirs.at(-1) ?? '/'
    const variables = { ...image.args, ...image.env }
    const lookup: Lookup = (name) => variables[name]
    const content = instruction.getArgumentsContent() ?? ''
    if (keyword === 'FROM') {
      const from = instruction as From
      const base = stages.get(expandWord(from.getImage() ?? '', (name) => beforeStages.args[name]).toLowerCase())
      image = base ? structuredClone(base) : emptyImage(text)
      stages.set(from.getBuildStage()?.toLowerCase(), image)
    } else if (keyword === 'RUN') {
      image.unbuilt.push(text)
      if (!content.includes('<<')) image.steps.push(...shellSteps(content, here, lookup))
    } else if (keyword === 'WORKDIR') image.workdirs.push(posix.resolve(here, expandWord(content, lookup)))
    else if (keyword === 'ENV' || keyword === 'ARG') {
      for (const property of (instruction as Env).getProperties()) {
        const [name, written] = [property.getName(), property.getUnescapedValue()]
        if (keyword === 'ENV') image.env[name] = expandWord(written ?? '', lookup)
        else image.args[name] = written === null ? beforeStages.args[name] : expandWord(written, lookup)
      }
    } else if (keyword === 'COPY' || keyword === 'ADD') {
      const step = copyStep(instruction as Copy, source, here, lookup)
      if (step) image.steps.push(step)
      else image.unbuilt.push(text)
    }
  }
  return image
}

/** Null for a copy that only a build can make. */
function copyStep(instruction: Copy, source: string, here: string, lookup: Lookup): CopyStep | null {
  const flags = new Map(instruction.getFlags().map((flag) => [flag.getName(), flag.getValue()]))
  const written = wordsOf(instruction)
  const target = expandWord(written.pop() ?? '', lookup)
  const paths = written.filter((word) => !word.startsWith('<<')).map((word) => expandWord(word, lookup))
  const isFetchedOrUnpacked = (path: string): boolean => /:\/\/|^git@|\.(tar|tgz)\b/.test(path)
  if (UNFOLLOWED_FLAGS.some((flag) => flags.has(flag))) return null
  if (instruction.getKeyword() === 'ADD' && paths.some(isFetchedOrUnpacked)) return null
  const heredocs = instruction.getHeredocs().map((heredoc, index) => {
    const marker = written.filter((word) => word.startsWith('<<'))[index] ?? ''
    const lines = source.split('\n').slice(heredoc.getContentRange()?.start.line, heredoc.getDelimiterRange()?.end.line)
    const body = heredoc.getContentRange() ? lines.map((line) => `${line}\n`).join('') : ''
    const text = marker.startsWith('<<-') ? body.replace(/^\t+/gm, '') : body
    return { name: heredoc.getName(), text: /["']/.test(marker) ? text : expandHeredoc(text, lookup) }
  })
  return {
    action: 'copy',
    sources: [...paths, ...heredocs],
    target: posix.resolve(here, target) + (/(^|\/)\.?$/.test(target) ? '/' : ''),
    executable: makesExecutable(expandWord(flags.get('chmod') ?? '', lookup)),
    line: instruction.getRange().start.line + 1,
  }
}

/** Read from the text, because the parser drops the spaces inside the strings of the JSON form. */
function wordsOf(instruction: Instruction): string[] {
  const [line = ''] = (instruction.getArgumentsContent() ?? '').split('\n')
  const listed = parseJson(line)
  return Array.isArray(listed) ? listed.map(String) : splitWords(line)
}

/** The plain `mkdir`, `rm` and `chmod` commands of a `RUN`. A file that the image removes may well be the answer's source. */
function shellSteps(line: string, start: string, lookup: Lookup): Step[] {
  const commands: string[][] = [[]]
  for (const word of splitWords(line.replace(SUBSHELL, '$1 pushd . ; $2 ; popd'))) {
    if (word.startsWith('#')) break
    if (/^[;&|]/.test(word)) commands.push([])
    else commands.at(-1)?.push(/[<>`(~]|(?<!\$)\{/.test(word) ? UNKNOWN : word)
  }
  let here = start
  const earlier: string[] = []
  return commands.flatMap(([action, ...written]): Step[] => {
    const words = written.map((word) => expandWord(word, (name) => lookup(name) ?? UNKNOWN))
    const operands = words.filter((word, index) => /^[^-]/.test(word) && words[index - 1] !== '-m')
    const mode = action === 'chmod' ? (operands.shift() ?? '') : ''
    const paths = operands.map((word) => posix.resolve(here, word)).filter((path) => !path.includes(UNKNOWN))
    if (action === 'pushd') earlier.push(here)
    if (action === 'cd' || action === 'pushd') here = paths[0] ?? `/${UNKNOWN}`
    if (action === 'popd') here = earlier.pop() ?? here
    if (action !== 'mkdir' && action !== 'rm' && action !== 'chmod') return []
    const recursive = words.some((word) => /^(-[a-z]*r|--recursive)/i.test(word))
    return paths.map((path) => ({ action, path, recursive, executable: makesExecutable(mode) }))
  })
}

/** Undefined where a mode leaves the owner's executable bit as it is. */
function makesExecutable(mode: string): boolean | undefined {
  if (/^[0-7]+$/.test(mode)) return (Number.parseInt(mode, 8) & 0o100) !== 0
  return /(^|,)([go]*[ua][ugo]*)?[+=][rw]*x/.test(mode) || undefined
}
