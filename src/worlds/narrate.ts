import type { World } from '../contracts/world.ts'
import { messageOf } from '../input/errors.ts'

const MAX_LENGTH = 400
const MAX_CHANGES = 6

/** What a step showed, for the report. The agent never sees it, and a fault in it costs no trial. */
export function narrate(world: World, before: unknown, after: unknown): string | undefined {
  if (before === after) return undefined
  try {
    const text = world.narrate
      ? world.narrate(before, after)
      : changesInView(world.observe(before), world.observe(after))
    return String(text ?? '').slice(0, MAX_LENGTH) || undefined
  } catch (error) {
    return `It could not be told: ${messageOf(error).slice(0, MAX_LENGTH)}`
  }
}

function changesInView(before: object, after: object): string {
  const changes: string[] = []
  for (const change of changesBelow('', before, after)) {
    if (changes.length === MAX_CHANGES) return `${changes.join('; ')}; …`
    changes.push(change)
  }
  return changes.join('; ')
}

function* changesBelow(path: string, before: unknown, after: unknown): Generator<string> {
  if (before === after) return
  if (typeof after !== 'object' || after === null) yield `${path.slice(1)} is ${after}`
  else
    for (const [key, value] of Object.entries(after)) yield* changesBelow(`${path}.${key}`, Object(before)[key], value)
}
