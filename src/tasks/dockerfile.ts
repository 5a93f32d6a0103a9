import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { posix } from 'node:path'
import type { Copy, Env, From, Instruction } from 'dockerfile-ast'
import { parseJson } from '../contracts/json.ts'
import { readUserText } from '../contracts/user-files.ts'

/** What the last stage of a Dockerfile says about files and variables. We build no image, so the rest is only listed. */
export interface Image {
  workdirs: string[]
  env: Record<string, string>
  copies: { sources: string[]; target: string; executable?: boolean; line: number }[]
  /** The base image and each step that would have to be built. */
  unbuilt: string[]
}

export function readDockerfile(file: string): Image {
  let image: Image = { workdirs: [], env: {}, copies: [], unbuilt: [] }
  if (!existsSync(file)) return image
  const { DockerfileParser }: typeof import('dockerfile-ast') = createRequire(import.meta.url)('dockerfile-ast')
  const stages = new Map<string | undefined, Image>()
  const variables: Record<string, string> = {}
  const expand = (text: string): string =>
    text.replace(
      /\$(?:(\w+)|\{(\w+)(?::-([^}]*))?\})/g,
      (_, bare, braced, fallback) => variables[bare ?? braced] || (fallback ?? ''),
    )

  for (const instruction of DockerfileParser.parse(readUserText(file)).getInstructions()) {
    const keyword = instruction.getKeyword()
    const text = `${keyword} ${instruction.getArgumentsContent()?.replace(/\s+/g, ' ')}`
    const here = image.workdirs.at(-1) ?? '/'
    if (keyword === 'FROM') {
      const from = instruction as From
      const base = stages.get(expand(from.getImage() ?? '').toLowerCase())
      image = base ? structuredClone(base) : { workdirs: [], env: {}, copies: [], unbuilt: [text] }
      stages.set(from.getBuildStage()?.toLowerCase(), image)
      Object.assign(variables, image.env)
    } else if (keyword === 'RUN') image.unbuilt.push(text)
    else if (keyword === 'WORKDIR') image.workdirs.push(posix.resolve(here, expand(wordsOf(instruction).join(' '))))
    else if (keyword === 'ENV' || keyword === 'ARG') {
      for (const property of (instruction as Env).getProperties()) {
        const name = property.getName()
        variables[name] = expand(property.getValue() ?? variables[name] ?? '')
        if (keyword === 'ENV') image.env[name] = variables[name]
      }
    } else if (keyword === 'COPY' || keyword === 'ADD') {
      const words = wordsOf(instruction).map(expand)
      const target = words.pop() ?? ''
      const flags = new Map((instruction as Copy).getFlags().map((flag) => [flag.getName(), flag.getValue()]))
      const isBuilt =
        flags.has('from') ||
        words.some((word) => /^<<|:\/\//.test(word) || (keyword === 'ADD' && /\.(tar|tgz)\b/.test(word)))
      const slash = /(^|\/)\.?$/.test(target) ? '/' : ''
      if (isBuilt) image.unbuilt.push(text)
      else
        image.copies.push({
          sources: words,
          target: posix.resolve(here, target) + slash,
          executable: makesExecutable(expand(flags.get('chmod') ?? '')),
          line: instruction.getRange().start.line + 1,
        })
    }
  }
  return image
}

/** Undefined where a `--chmod` leaves the owner's executable bit as it is. */
function makesExecutable(mode: string): boolean | undefined {
  if (/^[0-7]+$/.test(mode)) return (Number.parseInt(mode, 8) & 0o100) !== 0
  return /(^|,)([go]*[ua][ugo]*)?[+=][rw]*x/.test(mode) || undefined
}

/** Read from the text, because the parser drops the spaces inside the strings of the JSON form. */
function wordsOf(instruction: Instruction): string[] {
  const text = instruction.getArgumentsContent() ?? ''
  const listed = parseJson(text)
  if (Array.isArray(listed)) return listed.map(String)
  return (text.match(/"[^"]*"|[^\s"]+/g) ?? []).map((word) => word.replace(/^"|"$/g, ''))
}
