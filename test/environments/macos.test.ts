import { mkdirSync, readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { openMacBox } from '../../src/environments/macos/index.ts'
import { isWithin } from '../../src/files/paths.ts'
import { needs } from '../support/needs.ts'
import { policyOf, run, tree } from './boxes.ts'

// Seatbelt is not run here. A stand-in for sandbox-exec saves the profile, and these tests read its path rules.
async function openRecorded(given) {
  const tools = tree({ 'sandbox-exec': '#!/bin/sh\nprintf %s "$2" > "$0.profile"; shift 2; exec "$@"' })
  const policy = policyOf(given)
  const box = await openMacBox(`${tools}/sandbox-exec`, policy)
  onTestFinished(() => box.close())
  await run(box, 'true')
  return { box, policy, profile: readFileSync(`${tools}/sandbox-exec.profile`, 'utf8') }
}

function allows(profile, operation, path) {
  const rules = [...profile.matchAll(/^\((allow|deny) (\S+) (?:\(remote unix-socket )?\(subpath (".*")\)+$/gm)]
  return (
    rules.findLast(([, , name, folder]) => name === operation && isWithin(path, JSON.parse(folder)))?.[1] === 'allow'
  )
}

test('the profile has the grants of the Linux sandbox', async () => {
  const root = tree({ 'src/a': '', '.env': '', 'beam/task.toml': '', 'worlds/dam.ts': '', 'worlds/client/c': '' })
  const actor = tree()
  const binds = [{ host: `${root}/worlds/client` }, { host: `${actor}/actor.sock` }]
  const { box, policy, profile } = await openRecorded({ mounts: [root], hidden: [`${root}/worlds`], binds })
  const names = ['src/a', '.env', 'beam/task.toml', 'worlds/dam.ts', 'worlds/client/c']
  const places = [policy.cwd, box.home, policy.scratch, root, process.cwd(), '/usr/bin']
  expect(profile).toMatch(/^\(version 1\)\n\(deny default\)\n/)
  expect(names.filter((name) => allows(profile, 'file-read*', `${root}/${name}`))).toEqual(['src/a', 'worlds/client/c'])
  expect(places.filter((path) => allows(profile, 'file-read*', path))).toEqual([policy.cwd, box.home, root, '/usr/bin'])
  expect(places.filter((path) => allows(profile, 'file-write*', path))).toEqual([policy.cwd, box.home])
  expect(['actor.sock', 'other.sock'].map((name) => allows(profile, 'network-outbound', `${actor}/${name}`))).toEqual([
    true,
    false,
  ])
  expect(profile).not.toMatch(/remote (tcp|ip)/)
})

test("it admits the box's proxy and listed loopback ports, and the proxy records refusals", async ({ skip }) => {
  needs(skip, 'curl')
  const { box, profile } = await openRecorded({ network: ['a.invalid', '127.0.0.1:11434'] })
  const { stdout } = await run(box, 'echo "$AEC_PROXY_PORT"; curl -fs http://b.invalid')
  expect(profile.match(/(?<=remote tcp ")[^"]+/g)).toEqual([`localhost:${stdout.trim()}`, 'localhost:11434'])
  expect(box.refused).toEqual(['b.invalid:80'])
})

test('a path stays text', async () => {
  const mount = `${tree()}/a")) (allow default) \\`
  mkdirSync(mount)
  const { profile } = await openRecorded({ mounts: [mount] })
  const code = profile.replace(/"(?:[^"\\]|\\.)*"/g, '')
  expect(code).not.toContain('allow default')
  expect(code.split('(').length).toBe(code.split(')').length)
  expect(allows(profile, 'file-read*', mount)).toBe(true)
})
