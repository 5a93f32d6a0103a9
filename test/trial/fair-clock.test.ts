// The clock's arithmetic, on made-up readings and a faked time. test/run/host.test.ts has real processes.
import { availableParallelism } from 'node:os'
import fc from 'fast-check'
import { beforeEach, expect, test, vi } from 'vitest'
import { FairClock } from '../../src/environments/clock/fair-clock.ts'

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
  return () => vi.useRealTimers()
})

/** Runs a clock to its end. `loadIn` gives the load of a stretch of so many milliseconds. */
function runOut(limitMs, loadIn) {
  const began = performance.now()
  const ends = []
  const clock = new FairClock(limitMs, (fault) => ends.push({ fault, wallMs: performance.now() - began }))
  let last = began
  clock.start(() => {
    const ms = performance.now() - last
    last += ms
    return { usedMs: 0, waitedMs: 0, isHeldUp: false, ...loadIn(ms) }
  })
  while (ends.length === 0) vi.advanceTimersToNextTimer()
  clock.close()
  return { ...ends[0], countedMs: clock.countedMs, givenBackMs: clock.givenBackMs }
}

const check = (...property) => fc.assert(fc.property(...property), { seed: 15, numRuns: 30 })
const limits = fc.integer({ min: 50, max: 8000 })

test('a program that gets a share of a core has its limit in processor time, and no more', () => {
  check(limits, fc.integer({ min: 10, max: 100 }), fc.boolean(), (limitMs, percent, isHeldUp) => {
    const share = percent / 100
    const end = runOut(limitMs, (ms) => ({ usedMs: ms * share, waitedMs: isHeldUp ? 0 : ms * (1 - share), isHeldUp }))
    expect(end.fault).toBeNull()
    expect(end.wallMs * share).toBeGreaterThan(limitMs - 0.001)
    expect(end.wallMs * share).toBeLessThan(limitMs + 11)
    expect(end.countedMs + end.givenBackMs).toBeCloseTo(end.wallMs)
  })
})

test('a program that sleeps, or waits behind its own threads, gets nothing back', () => {
  check(limits, fc.integer({ min: 0, max: 8 }), (limitMs, cores) => {
    const end = runOut(limitMs, (ms) => ({ usedMs: ms * cores, waitedMs: ms * cores * 50, isHeldUp: cores > 0 }))
    expect(end).toMatchObject({ fault: null, wallMs: limitMs, givenBackMs: 0 })
  })
})

test('a program that hardly ever runs is not waited for without end, and is not blamed', () => {
  const { fault, wallMs } = runOut(2000, (ms) => ({ usedMs: ms / 1000, isHeldUp: true }))
  expect(fault).toMatchObject({ code: 'host_error', message: expect.stringContaining('had only 0.1 s of its 2.0 s') })
  expect(wallMs).toBeGreaterThan(80_000)
  expect(wallMs).toBeLessThan(85_000)
})

test('however many trials loop at once, each is waited for', () => {
  const others = Array.from({ length: 40 * availableParallelism() }, () => new FairClock(Infinity, () => {}))
  for (const other of others) other.start(() => null)
  const { fault } = runOut(5000, (ms) => ({ usedMs: ms / 40, isHeldUp: true }))
  for (const other of others) other.close()
  expect(fault).toBeNull()
})
