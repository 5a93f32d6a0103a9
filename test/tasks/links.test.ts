import { expect, test } from 'vitest'
import type { Bind } from '../../src/contracts/isolation.ts'
import { targetInside } from '../../src/tasks/links.ts'

test.for([
  ['/app/src/d/f', 'f'],
  ['/app/tmp/w/d', '.'],
  ['/app/note', '../.outside/app/note'],
  ['../../src/d/f', 'f'],
  ['../up/d/f', 'f'],
  ['../up', '../up'],
  ['../up/..', null],
  ['gone/../f', null],
  ['/app/srcs/d/f', null],
  ['l', null],
])('a link to %s becomes %s', ([written, target]) => {
  const binds: [Bind, Bind] = [
    { host: '/app/tmp/w', at: '/app/src' },
    { host: '/app/tmp/w/.outside/app', at: '/app' },
  ]
  const entries = new Set(['d', 'd/f', '.outside', '.outside/app', '.outside/app/note'])
  const links = new Map([
    ['d/l', written],
    ['up', '.'],
  ])
  expect(targetInside('d/l', { binds, entries, links })).toBe(target)
})
