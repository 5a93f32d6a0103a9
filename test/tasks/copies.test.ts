// A task package and a client each have to stand alone, so these files repeat one another on purpose.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { MAX_REQUEST_BYTES, PROTOCOL } from '../../src/worlds/endpoint/protocol.ts'
import { filesBelow, repository } from '../support/project.ts'

test.for(['test.sh', 'verify.mjs'])('every bundled task has the same tests/%s', (name) => {
  const copies = filesBelow(`${repository}/suites/tasks`).filter((file) => file.endsWith(`/tests/${name}`))
  expect(copies.length).toBeGreaterThanOrEqual(12)
  for (const copy of copies) expect(readFileSync(copy, 'utf8'), copy).toBe(readFileSync(copies[0], 'utf8'))
})

test.for(['client.cjs', 'python/aec_world/__init__.py'])("%s has the endpoint's protocol and limit", (name) => {
  const source = readFileSync(`${repository}/assets/clients/${name}`, 'utf8')
  const factors = /MAX_REQUEST_BYTES = (.*)/.exec(source)[1].split('*')
  expect(/PROTOCOL = ['"](.*)['"]/.exec(source)[1]).toBe(PROTOCOL)
  expect(factors.reduce((product, factor) => product * Number(factor), 1)).toBe(MAX_REQUEST_BYTES)
})
