import { join, posix } from 'node:path'
import type { Evidence } from '../../../contracts/context.ts'
import type { Frozen } from '../../../contracts/record.ts'
import type { Artifact } from '../../../contracts/task-toml.ts'
import { toBytes } from '../../../files/byte-paths.ts'
import { offThread } from '../../../files/off-thread.ts'
import { isWithin } from '../../../files/paths.ts'
import { GIB, MIB } from '../../../input/sizes.ts'
import { NOWHERE } from '../../host/guard-links.ts'
import { type Container, OWN_FOLDERS, TAR_OPTIONS } from '../container/container.ts'
import { quote, quoteBytes } from '../container/quote.ts'
import { LISTING, VOLUME_LISTING } from './changes.ts'
import type { Keeping, Stock } from './keep-changes.ts'

/** Some three million changes. */
const MAX_LISTING_BYTES = 256 * MIB
const MAX_ARCHIVE_BYTES = 2 * GIB
/** Copies a folder, unless a link lies on the way to it. Says so if that fails. */
const COPY = `copy() { (cd -P "$1" 2>/dev/null && [[ $PWD == "$1" ]] || exit 0; exec cp -RPn --preserve=mode,timestamps,links . "$2") || echo failed; }`

const keeper = offThread<typeof import('./keep-changes.ts')>('environments/image/work/keep-changes.ts')

export interface StockOrder {
  evidence: Evidence
  finalText: string | null
  answerPath: string | null
  /** The declared artifacts, and the folder below the attempt's own in which they have been collected. */
  collected: { folder: string; artifacts: Artifact[] }
  /** What scorers will see: the container's files, or only what was collected. Otherwise why no archive could hold that. */
  scored: 'container' | 'collected' | { obstacle: string }
}

/** Lists what programs have changed, and leaves each link dangling that leads to what only a scorer may read. */
export async function guardLinks(container: Container): Promise<void> {
  const volumes = container.plan.service.volumes.filter(({ writable }) => writable)
  const places = volumes.map(({ at }) => quoteBytes(`.${container.layers.resolve(toBytes(at))}`)).join(' ')
  const inVolumes = places && `cd /merged && find ${places} ${VOLUME_LISTING}`
  const list = `${upTo(MAX_LISTING_BYTES)}; ${inVolumes && `(${inVolumes});`} exec find state ${LISTING}`
  await container.run(`(${list}) >listing 2>/dev/null; true`)
  const links = await keeper.findForbiddenLinks(stockOf(container))
  const cuts = links.map((path) => `ln -sfn ${NOWHERE} ${quoteBytes(besideHolder(path))}`)
  if (cuts.length > 0) await container.run(`${cuts.join('\n')}; true`)
}

/** Keeps the work as evidence, after `guardLinks`. `archive` holds what scorers will see, if that could be made. */
export async function takeStock(
  container: Container,
  { evidence, finalText, answerPath, collected, scored }: StockOrder,
): Promise<{ frozen: Omit<Frozen, 'answer_file'>; archive: string | null }> {
  const declared = collected.artifacts.map(({ source, destination }, index) => {
    const path = posix.resolve(container.plan.workdir, source)
    const copy = quote(`/attempt/${collected.folder}/${index}/${posix.basename(path)}`)
    const place = posix.join('out/artifacts', posix.resolve('/', destination ?? path))
    if (path === '/logs/artifacts' && !destination) return ''
    return `[[ -e ${copy} ]] && mkdir -p ${quote(posix.dirname(place))} && cp -dRnT ${copy} ${quote(place)}`
  })
  const archived = scored === 'container' ? 'state' : `/attempt/${collected.folder}`
  // Tar exits with 1 if a file changed as it was read.
  const pack = `(${upTo(MAX_ARCHIVE_BYTES)}; exec tar ${TAR_OPTIONS} -cSf state.tar -C ${archived} .); (($? < 2)) || echo full`
  const complaint = await container.run(`
    ${COPY}
    { ${typeof scored === 'string' ? pack : 'true'}; } & packing=$!
    [[ -e out ]] && rm -rf out
    mkdir -p out/workspace out/artifacts
    ${declared.join('\n')}
    copy ${quoteBytes(posix.resolve(`/container/state/upper${stockOf(container).workdir}`))} /container/out/workspace
    shopt -s dotglob; compgen -G 'state/logs/artifacts/*' >/dev/null && copy /container/state/logs/artifacts /container/out/artifacts
    chmod -R u+rX out
    wait $packing`)
  if (complaint.includes('failed')) evidence.cut('output', 'some files could not be copied')
  const archive = join(container.folder, 'state.tar')
  const isWhole = !complaint.includes('full')
  const state: Keeping['state'] =
    typeof scored !== 'string' ? scored : isWhole ? { archive } : { obstacle: 'its changes are too large to save' }
  const keeping = { destination: evidence.destination, state, finalText, first: answerPath }
  const { frozen, kept } = await keeper.keepChanges(stockOf(container), keeping)
  evidence.add(kept)
  return { frozen, archive: 'archive' in state ? archive : null }
}

/** A shell command after which a program is ended if it writes a larger file. */
function upTo(bytes: number): string {
  return `ulimit -c 0 -f ${bytes / 1024}`
}

/** A container's path as its holder reaches it. */
function besideHolder(path: string): string {
  const [name, at] = Object.entries(OWN_FOLDERS).findLast(([, at]) => isWithin(path, at)) ?? []
  return at ? `state/${name}${path.slice(at.length)}` : `/merged${path}`
}

function stockOf({ folder, plan, holder, layers: given }: Container): Stock {
  const layers = [...plan.ownLayers, plan.image.root].map(toBytes)
  const [workdir, scorersMounts] = [given.resolve(toBytes(plan.workdir)), plan.scorersMounts.map(toBytes)]
  return { folder, layers, workdir, scorersMounts, merged: `/proc/${holder.init}/root/merged` }
}
