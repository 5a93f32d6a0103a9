import { randomUUID } from 'node:crypto'
import { deserialize, serialize } from 'node:v8'

const MAX_OPENED = 16

/** A large value in memory that all threads share. Passing it costs nothing, and only a thread that needs it unpacks it. */
export interface Shared<Value> {
  id: string
  bytes: Uint8Array
  /** Never set: it only carries the type. */
  value?: Value
}

const opened = new Map<string, unknown>()

export function share<Value>(value: Value): Shared<Value> {
  const packed = serialize(value)
  const bytes = new Uint8Array(new SharedArrayBuffer(packed.length))
  bytes.set(packed)
  return { id: randomUUID(), bytes }
}

/** Unpacks a value for one use. */
export function unshare<Value>({ bytes }: Shared<Value>): Value {
  return deserialize(bytes)
}

/** Unpacks a value that is used again and again. The caller must not change it. */
export function unshareCached<Value>(shared: Shared<Value>): Value {
  const value = (opened.get(shared.id) as Value | undefined) ?? unshare(shared)
  opened.delete(shared.id)
  opened.set(shared.id, value)
  for (const id of [...opened.keys()].slice(0, -MAX_OPENED)) opened.delete(id)
  return value
}
