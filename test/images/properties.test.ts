import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execaSync } from 'execa'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Layers } from '../../src/environments/image/container/inside-paths.ts'
import { quote, quoteBytes } from '../../src/environments/image/container/quote.ts'
import { LISTING, readListing } from '../../src/environments/image/work/changes.ts'
import { createProject } from '../support/project.ts'

const SEEDED = { seed: 16, numRuns: 40 }
const bytes = fc
  .uint8Array({ min: 1, minLength: 1, maxLength: 12 })
  .map((array) => Buffer.from(array).toString('latin1'))
const name = bytes.filter((text) => !text.includes('/') && !/^\.\.?$/.test(text))
const raw = (text) => Buffer.from(text, 'latin1')

test('a quoted text is one word to the shell, whatever it holds', () => {
  const text = fc.string({ unit: fc.constantFrom(...'\'"\\$`! \n*;(é') })
  fc.assert(
    fc.property(text, bytes, (word, path) => {
      const { stdout } = execaSync('bash', ['-c', `printf '%s\\0' ${quote(word)} ${quoteBytes(path)}`], {
        encoding: 'buffer',
      })
      expect(Buffer.from(stdout)).toEqual(Buffer.concat([Buffer.from(word), raw(`\0${path}\0`)]))
    }),
    SEEDED,
  )
})

test('a listing gives back every name and target, whatever its bytes', () => {
  const project = createProject()
  let round = 0
  fc.assert(
    fc.property(fc.uniqueArray(fc.tuple(name, fc.option(bytes)), { selector: ([name]) => name }), (entries) => {
      const state = project.path(String(round++))
      mkdirSync(join(state, 'upper'), { recursive: true })
      for (const [name, target] of entries) {
        if (target === null) writeFileSync(raw(`${state}/upper/${name}`), '')
        else symlinkSync(raw(target), raw(`${state}/upper/${name}`))
      }
      const { stdout } = execaSync('bash', ['-c', `find "$0" ${LISTING}`, state], { encoding: 'latin1' })
      const found = [...readListing(stdout)].map(([path, { kind, target }]) => [path, kind === 'link' ? target : null])
      expect(new Map(found)).toEqual(new Map(entries.map(([name, target]) => [`/${name}`, target])))
    }),
    SEEDED,
  )
})

test('a path in an image ends where the kernel would end it, and never outside the image', () => {
  const project = createProject()
  const path = fc
    .array(fc.constantFrom('a', 'b', 'x', 'y', '..', '.'), { minLength: 1, maxLength: 4 })
    .map((names) => names.join('/'))
  const target = fc.tuple(fc.constantFrom('', '/'), path).map((parts) => parts.join(''))
  let [round, compared] = [0, 0]
  fc.assert(
    fc.property(target, target, target, path, (first, second, third, asked) => {
      const [image, twin] = ['image', 'twin'].map((kind) => project.path(`${kind}${round++}`))
      for (const root of [image, twin]) {
        mkdirSync(join(root, 'a/b'), { recursive: true })
        for (const [link, to] of Object.entries({ x: first, 'a/x': second, 'a/b/y': third }))
          symlinkSync(root === twin && to.startsWith('/') ? twin + to : to, join(root, link))
      }
      const end = new Layers([image]).resolve(`/${asked}`)
      expect(end).toMatch(/^\/([abxy](\/[abxy])*)?$/)
      let real = ''
      try {
        real = realpathSync.native(`${twin}/${asked}`)
      } catch {
        // It dangles or loops.
      }
      if (!real.startsWith(twin)) return
      compared++
      expect(end).toBe(real.slice(twin.length) || '/')
    }),
    { ...SEEDED, numRuns: 300 },
  )
  expect(compared).toBeGreaterThan(20)
})
