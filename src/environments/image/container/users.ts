import { readFileSync } from 'node:fs'
import type { Image } from '../../../contracts/image.ts'
import { InvalidTrial } from '../../../validity/invalid-trial.ts'
import { Layers } from './inside-paths.ts'

export interface User {
  uid: number
  gid: number
  groups: number[]
  home: string
}

const known = new WeakMap<Image, Map<string, User>>()

/** A user as Docker takes it: a name or a number, and perhaps a group after a colon. */
export function userIn(image: Image, written: string): User {
  const users = known.get(image) ?? new Map<string, User>()
  known.set(image, users)
  const user = users.get(written) ?? lookUp(new Layers([image.root]), written)
  users.set(written, user)
  return user
}

function lookUp(layers: Layers, written: string): User {
  const [user = '', group] = written.split(':')
  const groups = tableOf(layers, '/etc/group')
  const row = tableOf(layers, '/etc/passwd').find(([name, , uid]) => name === user || uid === user)
  const uid = idOf(row?.[2] ?? (user === 'root' ? '0' : user), 'user')
  const gid = idOf(group ? (groups.find(([name]) => name === group)?.[2] ?? group) : (row?.[3] ?? '0'), 'group')
  const others = group ? [] : groups.filter(([, , , members = '']) => row && members.split(',').includes(row[0] ?? ''))
  return { uid, gid, groups: [gid, ...others.map(([, , id]) => Number(id))], home: row?.[5] || (uid ? '/' : '/root') }
}

function idOf(text: string, kind: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw new InvalidTrial('task_refused', `its image has no ${kind} "${text}" with an id of up to 65535`)
}

function tableOf(layers: Layers, path: string): string[][] {
  const [found] = layers.find(layers.resolve(path))
  const lines = found?.stats.isFile() ? readFileSync(found.file, 'utf8').split('\n') : []
  return lines.map((line) => line.split(':'))
}
