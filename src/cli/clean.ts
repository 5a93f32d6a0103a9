import { type Command, Option } from 'commander'
import type { Cleaned } from '../environments/image/build/clean.ts'
import { formatSize } from '../input/sizes.ts'
import { plural } from '../text/format.ts'
import { parseSeed, withExamples } from './options.ts'
import { print } from './output.ts'

const DAY_MS = 86_400_000
const WHY_KEPT = {
  'in use': 'in use by a run that is still going',
  latest: 'the latest',
  baseline: 'the evidence for a baseline',
  paid: 'may have cost money; add --paid to remove',
  unreadable: 'cannot be read by this release',
}

interface Flags {
  olderThan: number
  only?: 'runs' | 'cache'
  paid?: boolean
  dryRun?: boolean
  json?: boolean
}

export function addClean(program: Command): void {
  const command = program
    .command('clean')
    .description('remove old runs and unused images, and say what that freed')
    .option('--older-than <days>', 'keep what was used since then; 0 keeps only what is in use', parseSeed, 30)
    .addOption(
      new Option('--only <part>', "the project's runs, or the cache of images, git sources and workspaces").choices([
        'runs',
        'cache',
      ]),
    )
    .option('--paid', 'also remove old runs whose agents had a model, a secret or a network')
    .option('--dry-run', 'say what would go, and remove nothing')
    .option('--json', 'print each folder as JSON')
    .action(clean)
  withExamples(command, 'aec clean --dry-run', 'aec clean --only cache --older-than 0')
}

async function clean({ olderThan, only, paid = false, dryRun = false, json }: Flags): Promise<void> {
  const { loadProject } = await import('../config/project.ts')
  const { cleanCache } = await import('../environments/image/build/clean.ts')
  const { cleanRuns } = await import('../run/clean.ts')
  const options = { before: Date.now() - olderThan * DAY_MS, dryRun, paid }
  const folders = [
    ...(only === 'cache' ? [] : await cleanRuns((await loadProject(process.cwd())).root, options)),
    ...(only === 'runs' ? [] : await cleanCache(options)),
  ]
  const removed = folders.filter(({ kept }) => kept === null)
  const bytes = bytesOf(removed)
  const lines = [
    ...(dryRun ? removed.map(({ path }) => path) : []),
    ...summarise(folders, dryRun ? 'Would remove' : 'Removed'),
    removed.length > 0 ? `${dryRun ? 'Would free' : 'Freed'} ${formatSize(bytes)}.` : 'Nothing to remove.',
  ]
  print(json, { dry_run: dryRun, bytes, folders }, lines.join('\n'))
}

/** One line for each kind and outcome. */
function summarise(folders: Cleaned[], verb: string): Set<string> {
  return new Set(
    folders.map(({ kind, kept }) => {
      const alike = folders.filter((other) => other.kind === kind && other.kept === kept)
      const counted = plural(alike.length, kind)
      return kept ? `Kept ${counted}: ${WHY_KEPT[kept]}.` : `${verb} ${counted} (${formatSize(bytesOf(alike))}).`
    }),
  )
}

function bytesOf(folders: Cleaned[]): number {
  return folders.reduce((sum, { bytes }) => sum + bytes, 0)
}
