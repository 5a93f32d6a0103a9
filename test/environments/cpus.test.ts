import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { expect, onTestFinished, test, vi } from 'vitest'
import { CpuLimit } from '../../src/environments/limits/cpus.ts'
import { needs } from '../support/needs.ts'

const coresOf = (pid) => /^Cpus_allowed_list:\s*(.*)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]
const secondsOf = (pid) => Number(readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ')[13]) / 100

test.runIf(availableParallelism() > 1)('only a box that uses more than its cpus is pinned', async ({ skip }) => {
  needs(skip, 'taskset')
  // With this clock, 0.8 s of work in half a second needs no second core that is free.
  const now = vi.spyOn(performance, 'now').mockReturnValue(0)
  const children = [spawn('sleep', ['60']), spawn('sh', ['-c', 'while :; do :; done'], { timeout: 60_000 })]
  onTestFinished(() => {
    now.mockRestore()
    for (const child of children) child.kill()
  })
  const [idle, busy] = children.map(({ pid }) => pid)
  const limits = [new CpuLimit(1), new CpuLimit(1)]
  await expect.poll(() => secondsOf(busy), { timeout: 50_000 }).toBeGreaterThan(0.8)
  now.mockReturnValue(500)
  limits[0].look([idle])
  limits[1].look([busy])
  await expect.poll(() => coresOf(busy), { timeout: 10_000 }).toMatch(/^\d+$/)
  expect(coresOf(idle)).toBe(coresOf(process.pid))
})
