import { hash } from 'node:crypto'
import type { Random } from '../contracts/world.ts'

/** Draws by hashing a counter, so that neighbouring seeds share nothing and no library update can change a profile. */
export function seededRandom(seed: number): Random {
  let draws = 0
  const id = (): string => hash('sha256', `${seed}:${draws++}`).slice(0, 8)
  const real = (low: number, high: number): number => low + (Number.parseInt(id(), 16) / 2 ** 32) * (high - low)
  const integer = (low: number, high: number): number => Math.floor(real(low, high + 1))
  const pick = <Item>(items: readonly Item[]): Item => items[integer(0, items.length - 1)] as Item
  return { id, real, integer, pick }
}
