import { symlinkSync } from 'node:fs'
import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { trialPath } from '../../src/evidence/trial-id.ts'
import { view } from '../support/browser.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'

const trial = 's/answer/a/open/1'

test('the server wants its token and its own name, and gives only bytes of files inside a trial', async () => {
  const project = createProject({
    ...answerTask(),
    'outside/private.txt': 'private',
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, agents: { a: shellAgent('echo "<h1>hi" > a.html') } },
  })
  await project.aec(['run', '--out', 'run'])
  const output = project.path('run', trialPath(trial), 'output')
  symlinkSync(project.path('outside/private.txt'), `${output}/absolute`)
  symlinkSync('../../../../../../../../outside', `${output}/folder`)
  symlinkSync(project.path('outside'), project.path('run', trialPath('s/answer/a/open/2')))
  expect(project.read(`run/${trialPath(trial)}/output/folder/private.txt`)).toBe('private')
  const url = await view(project, 'run')
  expect(url.hostname).toBe('127.0.0.1')
  const ask = (path: string, { body, ...options } = {}) =>
    new Promise((resolve, reject) =>
      request(url.origin, { path, ...options }, async (response) =>
        resolve({ status: response.statusCode, headers: response.headers, body: await text(response) }),
      )
        .on('error', reject)
        .end(body),
    )
  const file = (query) => ask(`/api/file${url.search}&${new URLSearchParams({ trial, ...query })}`)

  expect(await ask(`/${url.search}`)).toMatchObject({
    status: 200,
    headers: { 'content-security-policy': expect.stringMatching(/^default-src 'none'; script-src 'sha256-[^ ]+';/) },
  })
  for (const path of ['/', '/?token=wrong', '/api/run', `/api/file?trial=${trial}&path=record.json`, '//'])
    expect((await ask(path)).status, path).toBe(401)
  for (const headers of [{ host: 'rebound.example' }, { origin: 'http://other.example' }])
    expect((await ask(`/api/run${url.search}`, { headers })).status).toBe(403)

  expect(await file({ path: 'output/a.html', from: '1', length: '2' })).toMatchObject({
    body: 'h1',
    headers: { 'content-type': 'application/octet-stream', 'x-content-type-options': 'nosniff', 'aec-size': '7' },
  })
  const outside = [
    { path: 'output/absolute' },
    { path: 'output/folder/private.txt' },
    { path: '../../../../../../../outside/private.txt' },
    { path: project.path('outside/private.txt') },
    { path: 'private.txt', trial: 's/answer/a/open/2' },
    { path: 'outside/private.txt', trial: '../../../../..' },
    { path: 'output' },
    { path: 'record.json\0' },
  ]
  for (const query of outside) expect((await file(query)).status, query.path).toBe(404)
  expect((await ask(`/../outside/private.txt${url.search}`)).status).toBe(404)
  expect((await file({ path: 'record.json', from: '-1' })).status).toBe(400)

  const post = async (body) => (await ask(`/api/intervene${url.search}`, { method: 'POST', body })).status
  expect(await post('{')).toBe(400)
  expect(await post(JSON.stringify({ kind: 'message', trial, text: 'x'.repeat(100_001) }))).toBe(400)
  expect(await post(JSON.stringify({ kind: 'cancel', trial }))).toBe(409)
  expect(await project.aec(['view', 'run', '--port', url.port])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Choose another with --port'),
  })
})
