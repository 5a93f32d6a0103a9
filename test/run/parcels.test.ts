import {
  appendFileSync,
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { walk } from '../../src/files/walk.ts'
import { pack, unpack } from '../../src/run/queue/parcel-file.ts'
import { createProject } from '../support/project.ts'

const name = fc.constantFrom('a', 'b c', 'ü\n', '..x', '-')
const { tree } = fc.letrec((tie) => ({
  tree: fc.dictionary(name, tie('entry'), { maxKeys: 3 }),
  entry: fc.oneof(
    { maxDepth: 3 },
    fc.record({ pieces: fc.tuple(fc.uint8Array(), fc.uint8Array()), mode: fc.constantFrom(0o644, 0o700) }),
    fc.record({ link: fc.constantFrom('a', '/etc/passwd', '../..') }),
    fc.record({ below: tie('tree') }),
  ),
}))

/** Round 0 lays the tree out, and round 1 makes its files grow. */
function grow(folder, entries, round) {
  mkdirSync(folder, { recursive: true })
  for (const [name, { pieces, mode, link, below }] of Object.entries(entries)) {
    const path = `${folder}/${name}`
    if (below) grow(path, below, round)
    else if (pieces) {
      appendFileSync(path, pieces[round])
      chmodSync(path, mode)
    } else if (round === 0) symlinkSync(link, path)
  }
}

const contentsOf = (folder) =>
  [...walk(folder)].map(({ path, file, dirent }) => [
    path,
    dirent.isFile() ? [readFileSync(file), lstatSync(file).mode] : dirent.isSymbolicLink() && readlinkSync(file),
  ])

test('a parcel and then one of what has grown give the same tree, even if one comes twice', () => {
  const { path } = createProject()
  let serial = 0
  const property = fc.property(tree, (entries) => {
    const [from, to, file] = ['from', 'to', 'parcel'].map((name) => path(name + serial++))
    mkdirSync(to)
    let known: Map<string, number> | undefined
    for (const round of [0, 1]) {
      grow(from, entries, round)
      known = pack(file, { round }, { folder: from, known })
      expect([unpack(file, to).head, unpack(file, to).head]).toEqual([{ round }, { round }])
      expect(contentsOf(to)).toEqual(contentsOf(from))
    }
  })
  fc.assert(property, { seed: 1, numRuns: 50 })
})

test('a parcel commits no record, and writes nothing outside its folder or through a link', () => {
  const { path, read } = createProject({ 'outside/kept': 'kept', 'trial/other': '', source: 'new' })
  symlinkSync(path('outside'), path('trial/folder'))
  symlinkSync(path('outside/kept'), path('trial/file'))
  for (const name of ['record.json', '../outside/kept', path('outside/kept'), 'folder/new', 'file']) {
    pack(path('parcel'), {}, { folder: path('none'), more: { [name]: path('source') } })
    expect(() => unpack(path('parcel'), path('trial')), name).toThrow()
  }
  expect([readdirSync(path('outside')), read('outside/kept')]).toEqual([['kept'], 'kept'])
  writeFileSync(path('parcel'), readFileSync(path('parcel')).subarray(0, -9))
  expect(() => unpack(path('parcel'), null)).toThrow()
})
