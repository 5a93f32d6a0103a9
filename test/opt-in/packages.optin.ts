// AEC_TEST_PACKAGES names a folder of real packages, each of which must be sound in its own image. AEC_TEST_HOSTS lists,
// with commas, the hosts that their solutions and verifiers may reach. The engine and the cache are the user's own.
import { resolve } from 'node:path'
import { expect, test } from 'vitest'
import { createProject } from '../support/project.ts'

const { AEC_TEST_PACKAGES: folder, AEC_TEST_HOSTS: hosts = '' } = process.env

test('in real packages, oracle scores 1 and noop 0', { timeout: 6 * 3_600_000 }, async ({ skip }) => {
  skip(!folder, 'set AEC_TEST_PACKAGES to a folder of packages')
  const grants = hosts.split(',').flatMap((host) => (host ? ['--network', host] : []))
  const args = ['check', resolve(folder), '--no-internet', ...grants, '--json']
  const { exitCode, stdout, stderr } = await createProject().aec(args, process.env)
  expect(exitCode, stderr).toBeLessThan(2)
  const findings = JSON.parse(stdout)
  expect(findings.length).toBeGreaterThan(0)
  expect(findings.filter(({ sound }) => !sound)).toEqual([])
})
