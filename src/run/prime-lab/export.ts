import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { create } from 'tar'
import { chooseSuiteFiles } from '../../config/choose-suites.ts'
import { loadProject, type Project } from '../../config/project.ts'
import type { Suite } from '../../contracts/plan.ts'
import { scratchRoot } from '../../environments/index.ts'
import { BufferedFile } from '../../files/buffered-file.ts'
import { digestFile } from '../../files/digest.ts'
import { list, look } from '../../files/paths.ts'
import { ConfigError, messageOf } from '../../input/errors.ts'
import { ownPath } from '../../input/own-package.ts'
import { gatherProject } from './gather.ts'
import { planForTraining, takesModel } from './plan.ts'

const SELF_CONTAINED =
  'All that it names must lie in the project, and the packages that it imports among "dependencies".'

export interface Exported {
  name: string
  tasks: number
  notices: string[]
}

/** Writes a suite as a Python package for `verifiers`. It holds the suite's files and this runner, and uploads nothing. */
export async function exportPrimeLab(project: Project, wanted: string, out: string): Promise<Exported> {
  if (look(out) && !(look(out)?.isDirectory() && list(out).length === 0))
    throw new ConfigError({ file: out, message: 'exists already. Give a new or empty folder.' })
  const suite = await planForTraining(project, chooseSuiteFiles(project, [wanted], process.cwd()), true)
  const staged = mkdtempSync(join(scratchRoot(), 'export-'))
  gatherProject(project.root, suite, staged)
  const file = relative(project.root, suite.file ?? '')
  await requireSame(suite, staged, file)

  // The prefix keeps it from taking the name of another Python package.
  const name = `aec-${
    suite.name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, '') || 'suite'
  }`
  const module = name.replaceAll('-', '_')
  const inModule = (part: string): string => join(out, module, part)
  mkdirSync(inModule(''), { recursive: true })
  for (const part of ['pyproject.toml', 'README.md', 'module/__init__.py']) {
    const text = readFileSync(ownPath('assets/templates/prime-lab', part), 'utf8')
    writeFileSync(
      join(out, part.replace('module', module)),
      text.replaceAll('PACKAGE_NAME', name).replace('MODULE_NAME', module),
    )
  }
  await create({ gzip: true, portable: true, cwd: staged, file: inModule('project.tgz') }, readdirSync(staged))
  const facts = { suite: [`./${file}`, '--name', suite.name], sha256: digestFile(inModule('project.tgz')) }
  writeFileSync(inModule('export.json'), `${JSON.stringify(facts)}\n`)
  const tasks = new Set(suite.cells.flatMap((cell) => (takesModel(cell) && !cell.refusal ? cell.task : [])))
  const lines = new BufferedFile(inModule('tasks.jsonl'))
  // A world words its own prompt as it is played.
  for (const { id, instruction = id } of tasks)
    lines.write(`${JSON.stringify({ id, name: id, prompt: instruction })}\n`)
  lines.close()
  return { name, tasks: tasks.size, notices: suite.notices }
}

/** The copy must plan to the same tasks and scorers, or its rewards would not be ours. */
async function requireSame(suite: Suite, staged: string, file: string): Promise<void> {
  const refuse = (cause: string): never => {
    throw new ConfigError({ ...suite.place, message: `the suite cannot be exported. ${SELF_CONTAINED}\n${cause}` })
  }
  const copy = await loadProject(staged)
    .then((project) => planForTraining(project, [{ file: join(staged, file), name: suite.name }], true))
    .catch((error: unknown) => refuse(messageOf(error).replaceAll(staged, '.')))
  const differing = suite.cells.find(({ task, verifierDigest, treatment }, index) => {
    const other = copy.cells[index]
    return (
      other?.task.digest !== task.digest ||
      other.verifierDigest !== verifierDigest ||
      other.treatment.digest !== treatment.digest
    )
  })
  if (differing) refuse(`In the copy, ${differing.task.id} is not the same.`)
}
