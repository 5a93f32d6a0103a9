import { existsSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { Argument, type Command } from 'commander'
import { ConfigError, messageOf } from '../input/errors.ts'
import { withExamples } from './options.ts'
import { print } from './output.ts'

const FORMATS = {
  atif: async () => (await import('../report/export/atif.ts')).exportAtif,
  csv: async () => (await import('../report/export/csv.ts')).exportCsv,
  'summary-csv': async () => (await import('../report/export/summary-csv.ts')).exportSummaryCsv,
  package: async () => (await import('../report/export/package.ts')).exportPackage,
}
type Format = keyof typeof FORMATS

interface Flags {
  out: string
  json?: boolean
}

export function addExport(program: Command): void {
  const command: Command = program
    .command('export')
    .description(
      'write a run as ATIF trajectories, a table of trials or of means, or one archive; or a suite for training',
    )
    .addArgument(new Argument('<format>').choices([...Object.keys(FORMATS), 'prime-lab']))
    .argument('[run]', "a run's folder, id or package; default: the latest. For prime-lab, a suite")
    .requiredOption('--out <path>', 'a file, or for atif and prime-lab a new or empty folder')
    .option('--json', 'print what was written as JSON')
    .action(async (format: Format | 'prime-lab', run: string | undefined, flags: Flags) => {
      if (format === 'prime-lab')
        return run ? exportSuite(run, flags) : command.error('error: name the suite to export')
      const { chosenRun } = await import('../run/chosen-run.ts')
      const { plural } = await import('../text/format.ts')
      const { askRun } = await import('../run/control.ts')
      const folder = await chosenRun(run, format.endsWith('csv') ? 'records' : 'all')
      if (format === 'package' && (await askRun(folder, { kind: 'status' })))
        throw new ConfigError({ file: folder, message: 'is still going. Wait for it, or end it with "aec stop".' })
      const out = resolve(flags.out)
      await prepare(format, folder, out)
      const write = await FORMATS[format]()
      const trials = await write(folder, out)
      print(flags.json, { format, out, trials }, `Wrote ${plural(trials, 'trial')} to ${flags.out}`)
    })
  withExamples(
    command,
    'aec export csv latest --out trials.csv',
    'aec export summary-csv latest --out means.csv',
    'aec export atif latest --out atif',
    'aec export package latest --out run.tgz',
    'aec export prime-lab suites/questions.yaml --out environment',
  )
}

async function exportSuite(suite: string, { out, json }: Flags): Promise<void> {
  const { loadProject } = await import('../config/project.ts')
  const { exportPrimeLab } = await import('../run/prime-lab/export.ts')
  const { plural, printable } = await import('../text/format.ts')
  const { notices, ...written } = await exportPrimeLab(await loadProject(process.cwd()), suite, resolve(out))
  for (const notice of notices) console.error(`aec: ${printable(notice)}`)
  const text = `Wrote ${written.name}, with ${plural(written.tasks, 'task')}, to ${out}. Its README.md says how to run it.`
  print(json, { format: 'prime-lab', out: resolve(out), ...written }, text)
}

async function prepare(format: Format, run: string, out: string): Promise<void> {
  const { RUN_FILES } = await import('../evidence/run-folder.ts')
  const { placeOf } = await import('../evidence/open-package.ts')
  const { isWithin, look, trace } = await import('../files/paths.ts')
  const refuse = (message: string): ConfigError => new ConfigError({ file: out, message })
  if (RUN_FILES.some((name) => isWithin(trace(out).real, join(run, name)))) throw refuse("is among the run's own files")
  if (trace(out).real === trace(placeOf(run)).real) throw refuse('is the run that is being exported')
  const isFolder = existsSync(out) && statSync(out).isDirectory()
  if (format === 'atif' && existsSync(out) && !(isFolder && readdirSync(out).length === 0))
    throw refuse('exists already. Give a new or empty folder, so that two exports never mix.')
  // An export takes the place of what was there, which must not be a device or a link such as /dev/stdout.
  if (format !== 'atif' && look(out, lstatSync)?.isFile() === false)
    throw refuse("is not a plain file. Give a file's name.")
  try {
    mkdirSync(format === 'atif' ? out : dirname(out), { recursive: true })
  } catch (error) {
    throw refuse(`cannot be written: ${messageOf(error)}`)
  }
}
