// Each run here has a network namespace of its own, in which every address is a dummy.
import { execFileSync } from 'node:child_process'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { needsImages, TINY } from '../support/images.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, repository, shellAgent } from '../support/project.ts'
import { needsMode, SANDBOX } from './boxes.ts'

const isRoot = process.getuid() === 0
const HOSTS = `127.0.0.1 localhost loop.test
11.0.0.1 a.test mixed.test
11.0.1.1 b.test
11.0.2.1 in.c.test
10.0.0.1 private.test mixed.test
11.9.9.9 own.test
`
const tryAll = (urls) => `for url in ${urls.map((url) => `'${url}'`).join(' ')}; do
  curl -gfs --noproxy '' "$url" >/dev/null && echo "$url" >&2; done; true`

async function runInside(files, suite, env = {}) {
  const project = createProject({
    hosts: HOSTS,
    ...files,
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SANDBOX, retries: 0, ...suite },
  })
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=DNS:a.test,DNS:far.test']
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', 'key']
  execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', 'cert'], { cwd: project.root, stdio: 'ignore' })
  project.write({ 'both.pem': project.read('key') + project.read('cert') })
  const script = `${repository}/test/support/dummy-internet.mjs`
  const command = [process.execPath, `${repository}/dist/src/cli/main.js`, 'run']
  const { all } = await execa(
    'unshare',
    [isRoot ? '-nm' : '-rnm', process.execPath, script, project.root, ...command],
    {
      cwd: project.root,
      env: { PATH: `${process.env.PATH}:/usr/sbin`, SSL_CERT_FILE: project.path('both.pem'), ...env },
      extendEnv: false,
      reject: false,
      all: true,
    },
  )
  expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
  const records = Object.fromEntries(project.records().map((record) => [record.task.id, record]))
  const said = (id, log = 'stderr.log') => project.trialFile(records[id], `logs/${log}`).trim().split('\n')
  return { records, said, seen: project.json('seen.json') }
}

describe('"internet"', () => {
  needsMode(SANDBOX)

  test("reaches public addresses with the host's certificates, and nothing on or around the host", async ({ skip }) => {
    needs(skip, 'curl', 'openssl', 'ip', 'python3')
    const open = ['http://a.test', 'https://a.test', 'http://11.0.0.7']
    const closed = `localhost loop.test private.test mixed.test own.test 11.9.9.9 127.0.0.2 0.0.0.0 10.0.0.1 172.16.0.1
      192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 2130706433 [::1] [::] [::ffff:10.0.0.1] [::ffff:11.9.9.9] [fe80::1]
      [fd00::1] [ff02::1] [64:ff9b::a00:1] [2002:a00:1::]`.split(/\s+/)
    const script = `${tryAll([...open, ...closed.map((host) => `http://${host}`), 'https://private.test'])}
      node -e 'fetch("https://a.test").then((r) => r.text()).then(console.error)'
      python3 -c 'import urllib.request as r; print(r.urlopen("https://a.test").read().decode())' >&2
      grep -c PRIVATE "$SSL_CERT_FILE" >&2`
    const { records, said, seen } = await runInside(answerTask(), { internet: true, agents: { a: shellAgent(script) } })
    expect(said('answer')).toEqual([...open, 'hello', 'hello', '0'])
    expect(new Set(seen.direct)).toEqual(new Set(['a.test', '11.0.0.7']))
    expect(records.answer.isolation.reached_hosts).toEqual(['a.test:80', 'a.test:443', '11.0.0.7:80'])
    expect(records.answer.isolation.refused_connections).toHaveLength(closed.length + 1)
  })

  test("gives each phase the task's policy, and a ban holds", async ({ skip }) => {
    needs(skip, 'curl', 'openssl', 'ip')
    const script = `${tryAll(['a.test', 'b.test', 'in.c.test', 'private.test'])}; echo end >&2`
    const task = (folder, toml) =>
      answerTask(folder, { 'task.toml': toml, 'tests/test.sh': `${script}; echo 1 > /logs/verifier/reward.txt` })
    const phases = `[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["*.c.test", "11.0.1.0/24", "private.test"]
      [verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.test"]`
    const files = {
      ...task('tasks/phases', phases),
      ...task('tasks/ban', '[agent]\nnetwork_mode = "no-network"'),
      ...task('more/unasked', phases),
    }
    const tasks = [{ path: '../tasks', internet: true }, '../more']
    const { records, said } = await runInside(files, { tasks, agents: { a: shellAgent(script) } })
    const both = (id) => [said(id).join(' '), said(id, 'verifier/stderr.log').join(' ')]
    expect(both('phases')).toEqual(['b.test in.c.test end', 'a.test end'])
    expect(both('ban')).toEqual(['end', 'a.test b.test in.c.test end'])
    expect(both('unasked')).toEqual(['end', 'end'])
    expect(records.phases.isolation.verifier_reached_hosts).toEqual(['a.test:80'])
    for (const key of ['digest', 'verifier_digest'])
      expect(records.phases.task[key]).not.toBe(records.unasked.task[key])
  })

  test("holds for each phase in an image, with the host's certificates", async ({ skip }) => {
    needs(skip, 'openssl', 'ip')
    skip(!isRoot, 'needs root, since an image has no range of ids inside a user namespace')
    const env = { ...(await needsImages(skip)), HOME: process.env.HOME }
    const script = `for host in a.test b.test private.test; do wget -qO /dev/null http://$host 2>/dev/null && echo $host >&2; done
      grep -c -m 1 BEGIN "$SSL_CERT_FILE" >&2`
    const files = answerTask('tasks/t', {
      'task.toml': '[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["b.test"]',
      'environment/Dockerfile': `FROM ${TINY}\nWORKDIR /workspace`,
      'tests/test.sh': `${script}; echo 1 > /logs/verifier/reward.txt`,
    })
    const { records, said } = await runInside(files, { internet: true, agents: { a: shellAgent(script) } }, env)
    expect([said('t'), said('t', 'verifier/stderr.log')]).toEqual([
      ['a.test', 'b.test', '1'],
      ['b.test', '1'],
    ])
    expect(records.t.isolation).toMatchObject({
      reached_hosts: ['a.test:80', 'b.test:80'],
      verifier_reached_hosts: ['b.test:80'],
    })
  })

  test("goes through the host's proxy, whose password stays outside", async ({ skip }) => {
    needs(skip, 'curl', 'openssl', 'ip')
    const open = ['http://a.test/x', 'https://a.test', 'https://far.test', 'http://b.test', 'http://10.0.0.9']
    const script = `${tryAll([...open, 'http://private.test', 'http://intranet'])}; env | grep -c pass >&2`
    const url = 'http://me:pass%40@127.0.0.1:3128'
    const { said, seen } = await runInside(
      answerTask(),
      { internet: true, agents: { a: shellAgent(script, { network: ['10.0.0.9'] }) } },
      { HTTP_PROXY: url, https_proxy: url, NO_PROXY: '.b.test, 10.0.0.0/24' },
    )
    expect(said('answer')).toEqual([...open, '0'])
    const asked = ['GET http://a.test/x', 'CONNECT a.test:443', 'CONNECT far.test:443']
    expect(seen.proxied).toEqual(asked.map((line) => `${line} Basic ${btoa('me:pass@')}`))
  })
})
