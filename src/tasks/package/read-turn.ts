// The files of one turn of the agent: those of a step, or of a package that has none. Runs off the main thread.
import { join } from 'node:path'
import { nameOf, statsOf } from '../../files/byte-paths.ts'
import { LITTER } from '../../files/digest.ts'
import { look } from '../../files/paths.ts'
import { folderEntry } from '../../files/tree/entry.ts'
import { type FolderContents, type ReadOptions, readFolder } from '../../files/tree/read-folder.ts'
import { withholding } from '../../files/withholding.ts'
import { ConfigError } from '../../input/errors.ts'

const VERIFIERS = ['test.sh', 'verify.py']
const SOLUTIONS = ['solve.sh', 'solve.py', 'solve.mjs']

export interface ScriptFolder extends FolderContents {
  /** The name of the script to start. */
  entry: string
}

/** A step's tests go over the package's. */
export function readTests(folder: string, step: string | null): ScriptFolder {
  const layers = placesOf(folder, step, 'tests')
  const entry = layers.flatMap((layer) => scriptIn(layer, VERIFIERS) ?? [])[0]
  if (!entry) {
    const file = step ? join(folder, 'steps', step) : folder
    throw new ConfigError({ file, message: 'has no verifier: add tests/test.sh or tests/verify.py' })
  }
  return readScripts(layers, 'tests', entry)
}

/** A step's solution replaces the package's. */
export function readSolution(folder: string, step: string | null): ScriptFolder | null {
  const [place] = placesOf(folder, step, 'solution')
  const entry = place && scriptIn(place, SOLUTIONS)
  return entry ? readScripts([place], 'solution', entry) : null
}

/** What a step adds to the working directory. */
export function readStepFiles(
  folder: string,
  step: string,
  withheld: string[],
  options: Omit<ReadOptions, 'top' | 'place'>,
): FolderContents | null {
  const source = join(folder, 'steps', step, 'workdir')
  if (!look(source)?.isDirectory()) return null
  const isWithheld = withholding(withheld)
  const place = (path: string, real: string): string | null =>
    LITTER.has(nameOf(path)) || isWithheld(real) ? null : path
  return readFolder(source, { ...options, top: 'workdir', place })
}

export function emptyFolder(top: string): FolderContents {
  return { tree: [folderEntry(top)], followed: new Map() }
}

/** Those that exist, with the step's first. */
function placesOf(folder: string, step: string | null, name: string): string[] {
  const places = [...(step ? [join(folder, 'steps', step, name)] : []), join(folder, name)]
  return places.filter((place) => look(place)?.isDirectory())
}

function scriptIn(folder: string, names: string[]): string | undefined {
  return names.find((name) => look(join(folder, name))?.isFile())
}

/** Where two layers have the same path, the first has it. Their folders are merged. */
function readScripts(layers: string[], top: string, entry: string): ScriptFolder {
  const entries = new Map<string, FolderContents['tree'][number]>()
  const followed = new Map<string, string>()
  for (const layer of layers) {
    const place = (path: string, real: string): string | null => {
      const above = entries.get(`${top}/${path}`)
      const isFree = !above || (above.kind === 'folder' && statsOf(real)?.isDirectory())
      return isFree && !LITTER.has(nameOf(path)) ? path : null
    }
    const contents = readFolder(layer, { top, at: `/${top}`, place, fixScripts: true, makeWritable: true })
    for (const found of contents.tree) if (!entries.has(found.path)) entries.set(found.path, found)
    for (const [path, target] of contents.followed) followed.set(join(layer, path), target)
  }
  // It is started however it was saved.
  const script = entries.get(`${top}/${entry}`)
  if (script) script.mode |= 0o111
  return { tree: [...entries.values()], followed, entry }
}
