import { basename } from 'node:path'
import { type BuildProgress, builds, underWay } from '../environments/image/build/progress.ts'
import { printable } from '../text/format.ts'

const BAR_WIDTH = 12

/** One image that is being made, with a bar where its share is known. Null if there is none. */
export function buildLine(): string | null {
  const all = [...underWay.values()]
  const build = all.find(({ phase }) => phase !== 'waiting') ?? all[0]
  if (!build) return null
  const { share, detail } = build
  const bar = share !== null && `[${'#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '-')}]`
  const others = all.length > 1 && `(and ${all.length - 1} more)`
  return printable([describe(build), others, bar, detail].filter(Boolean).join(' '))
}

/** Prints a plain line for each phase of each image. Returns the function that stops it. */
export function printBuilds(stream: NodeJS.WritableStream): () => void {
  const print = (build: BuildProgress): void => {
    if (build.phase !== 'waiting') stream.write(`aec: ${printable(describe(build))}\n`)
  }
  builds.on('phase', print)
  return () => builds.off('phase', print)
}

function describe({ phase, label }: BuildProgress): string {
  const name = label.startsWith('/') ? basename(label.replace(/(\/environment)?\/Dockerfile$/, '')) : label
  if (phase === 'waiting') return `waiting for image ${name}`
  return phase.endsWith('ing') ? `${phase} image ${name}` : `image ${name} ${phase === 'ready' ? 'is ready' : phase}`
}
