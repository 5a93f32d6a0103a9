import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const TAIL_LENGTH = 600

/** The ends of what a solution and its verifier wrote to stderr, from a trial's folder. They name a missing tool. */
export function lastWords(folder: string): string {
  const tails = Object.entries({ solution: 'stderr.log', verifier: 'verifier/stderr.log' }).flatMap(([who, name]) => {
    const file = join(folder, 'logs', name)
    return existsSync(file) ? [`\nThe ${who} said: ${readFileSync(file, 'utf8').trim().slice(-TAIL_LENGTH)}`] : []
  })
  return tails.join('')
}
