import { hash } from 'node:crypto'

/** Fixed, so that a plan always runs in one order: resumed, sharded or at any concurrency. */
export const ORDER_SEED = 1

/** A seeded number by which to sort. With a repetition as its salt, it places a task in that round. */
export function draw(salt: number, name: string): number {
  return Number.parseInt(hash('sha256', `${ORDER_SEED}/${salt}/${name}`).slice(0, 12), 16)
}
