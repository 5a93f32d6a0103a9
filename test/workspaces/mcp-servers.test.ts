// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a suite's secrets
import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { serveHttp } from '../support/mcp-server.mjs'
import { needs } from '../support/needs.ts'
import { answerTask, createProject } from '../support/project.ts'

/** Calls each server that it is given, and says which of the server's files it can read. */
const AGENT = `import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
const said = {}
const { mcpServers = {} } = process.env.AEC_MCP_CONFIG ? JSON.parse(readFileSync(process.env.AEC_MCP_CONFIG)) : {}
for (const [name, { command, args, env, url, headers }] of Object.entries(mcpServers)) {
  const body = JSON.stringify({ id: 1, method: 'tools/call' })
  said[name] = url ? (await (await fetch(url, { method: 'POST', headers, body })).json()).result.content[0].text : JSON.parse(execFileSync(command, args, { env })).result
}
const canRead = (name) => { try { return readFileSync(new URL('stock/' + name, import.meta.url)).length > 0 } catch { return false } }
console.log(JSON.stringify({ ...said, read: ['server.mjs', 'facts.txt'].filter(canRead) }))`

test("a treatment's servers reach its arm alone, and count in its digests alone", async ({ skip }) => {
  needs(skip, 'bwrap')
  const server = serveHttp().listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const far = { url: `http://localhost:${server.address().port}/mcp`, headers: { 'x-answer': 'key ${TOKEN}' } }
  const project = createProject({
    ...answerTask(),
    'agent/main.mjs': AGENT,
    'agent/stock/server.mjs':
      "import { readFileSync } from 'node:fs'\nconsole.log(JSON.stringify({ id: 1, result: process.env.FIRST + readFileSync(new URL('facts.txt', import.meta.url)) }))",
    'agent/stock/facts.txt': '2',
    'suites/s.yaml': {
      tasks: [{ path: '../tasks', check: false }],
      agents: { a: { harness: 'command', command: ['node', '../agent/main.mjs'], secrets: ['TOKEN'] } },
      treatments: {
        plain: {},
        served: { mcp_servers: { near: { command: 'node ../agent/stock/server.mjs', env: { FIRST: 4 } }, far } },
      },
    },
  })
  const run = async () => {
    const { all, exitCode } = await project.aec(['run'], { TOKEN: 'made-up-token' })
    expect(exitCode, all).toBe(0)
    return ['plain', 'served'].map((name) => project.records().find(({ treatment }) => treatment.name === name))
  }
  const [plain, served] = await run()
  const said = (record) => JSON.parse(project.trialFile(record, 'logs/stdout.log'))
  expect(said(plain)).toEqual({ read: [] })
  expect(said(served)).toEqual({
    near: '42',
    far: expect.stringMatching(/^key .*redacted/i),
    read: ['server.mjs', 'facts.txt'],
  })

  project.write({ 'agent/stock/facts.txt': '3' })
  const later = await run()
  expect([later[0].digest === plain.digest, later[1].digest === served.digest]).toEqual([true, false])

  project.write({ 'agent/stock/server.mjs': "console.error('no stock today')" })
  const closed = createServer((_, response) => response.writeHead(401).end()).listen(0, '127.0.0.1')
  await once(closed, 'listening')
  onTestFinished(() => closed.close().closeAllConnections())
  const suite = parse(project.read('suites/s.yaml'))
  suite.treatments.plain = { mcp_servers: { far: { url: `http://localhost:${closed.address().port}/mcp` } } }
  project.write({ 'suites/s.yaml': { ...suite, retries: 0 } })
  await project.aec(['run'], { TOKEN: 'made-up-token' })
  for (const [name, pattern] of Object.entries({ served: /"near".*no stock today/, plain: /"far".*status 401/ }))
    expect(project.records().find(({ treatment }) => treatment.name === name)).toMatchObject({
      evaluation: { invalid_reason: { code: 'start_failed', message: expect.stringMatching(pattern) } },
      timing: { agent_seconds: null },
    })
})
