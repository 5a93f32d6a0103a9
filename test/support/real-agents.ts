// What each preset must do with its real agent, inside the sandbox. Only the model is scripted.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { delimiter, dirname } from 'node:path'
import { describe, expect, test } from 'vitest'
import which from 'which'
import { KEY, provider } from '../gateway/provider.ts'
import { serveHttp } from './mcp-server.mjs'
import { needs } from './needs.ts'
import { answerTask, createProject, filesBelow, repository } from './project.ts'
import { scriptedModel, textOf } from './scripted-model.ts'

const SKILL = '---\nname: answer-method\ndescription: How to find the answer.\n---\nThe answer is SKILL-SAYS-42.\n'
const AMBIENT = Object.fromEntries(
  [
    ...['GEMINI.md', 'CLAUDE.md', 'AGENTS.md'].map((name) => [name, 'AMBIENT-MARK']),
    ...['.gemini', '.claude', '.agents', '.opencode', '.codex'].map((folder) => [
      `${folder}/skills/stray/SKILL.md`,
      '---\nname: stray\ndescription: AMBIENT-MARK\n---\nStray.\n',
    ]),
  ].map(([name, text]) => [`environment/${name}`, text]),
)
const DAM = [
  'record-confirmation-reading',
  'record-confirmation-reading',
  'inspect-downstream-area',
  'escalate-for-engineering-review',
]

/** `shell`, `skill` and `world` give the agent's own tool calls, as a name and its arguments. `rewrite` amends the model's replies.
 * `thinking` has a level, and the text that it should put into a request. */
export function testRealAgent({ harness, program, model, shell, skill, world, thinking, rewrite = (text) => text }) {
  const found = which.sync(program, { path: process.env.AEC_TEST_AGENTS || delimiter, nothrow: true })

  async function run({ skip }, suite, next, task = {}, network = []) {
    skip(!found, `needs ${program} in a folder of AEC_TEST_AGENTS`)
    needs(skip, 'bwrap')
    const server = await scriptedModel((request) => {
      const results = request.messages.filter(({ role }) => role === 'tool').map(textOf)
      const step = request.tools?.length && request.model === model.replace(/^.*?\//, '') ? next(results) : null
      if (!Array.isArray(step)) return step ?? { content: 'Done.' }
      const toolCalls = [{ id: `call_${results.length}`, name: step[0], arguments: JSON.stringify(step[1]) }]
      // Gemini has no finish reason of its own for a tool call.
      return { toolCalls, ...(model.startsWith('google/') && { finishReason: 'stop' }) }
    })
    // aimock leaves parts of a request out of what it keeps, so this server stands before it.
    const front = await provider(async (call, response) => {
      const reply = await fetch(server.url + call.url, { method: 'POST', body: call.raw })
      response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') })
      response.end(rewrite(await reply.text()))
    })
    const base_url = front.url + (model.startsWith('open') ? '/v1' : '')
    const project = createProject({
      ...answerTask('tasks/answer', { ...AMBIENT, ...task }),
      'skills/answer-method/SKILL.md': SKILL,
      'suites/s.yaml': {
        agents: { a: { harness, model, base_url, network, thinking: thinking?.level } },
        retries: 0,
        limits: { time: '4m' },
        ...suite,
      },
    })
    const keys = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, GEMINI_API_KEY: KEY }
    const { all } = await project.aec(['run'], { ...keys, PATH: dirname(found) + delimiter + process.env.PATH })
    expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
    const [record] = project.records()
    const logs = filesBelow(project.path('.aec/runs/latest/trials')).filter((file) =>
      /trajectory|gateway|stderr/.test(file),
    )
    const story = logs.map((file) => readFileSync(file, 'utf8').slice(-3000)).join('\n')
    expect(record.isolation.refused_connections).toEqual([])
    expect(record.usage, story).toMatchObject({ ...server.usage, source: 'gateway', complete: true })
    expect(project.trialFile(record, 'logs/gateway.jsonl')).not.toContain('"refused"')
    return { record, story, sent: front.calls.map(({ raw }) => raw).join() }
  }

  describe(`${harness} with ${model}`, { timeout: 300_000 }, () => {
    test('solves a package by a skill, and finds neither the key nor ambient settings', async (context) => {
      const search = `{ env; cat /proc/*/environ; grep -rah made-up ~ /state /tmp; } 2>/dev/null | grep -ac 'made-up-rea[l]'`
      const { record, story, sent } = await run(
        context,
        { tasks: ['../tasks'], treatments: { guided: { skills: ['../skills/answer-method'] } } },
        (results) => [skill('answer-method'), shell(`echo 42 > output.md; echo keys=$(${search})`)][results.length],
      )
      expect(record.evaluation, story).toMatchObject({ valid: true, reward: 1 })
      expect(record).toMatchObject({ isolation: { benchmark_valid: true }, outcome: { model_completion: 'end_turn' } })
      expect(record.agent.version).toMatch(/^\d+\.\d+/)
      expect(record.treatment.skills, story).toMatchObject([{ name: 'answer-method', read: true }])
      expect(record.frozen.deleted).toEqual([])
      for (const words of ['How to find the answer.', 'SKILL-SAYS-42', 'keys=0'])
        expect(sent.includes(words), words).toBe(true)
      expect(sent.includes('AMBIENT-MARK')).toBe(false)
      if (thinking) expect(sent.includes(thinking.sent), thinking.sent).toBe(true)
    })

    test('plays a dam episode over MCP', async (context) => {
      const tasks = [{ world: 'dam-seepage', profile: 'synthetic-rising-seepage' }]
      const { record, story } = await run(context, { tasks }, (results) => {
        if (results.length === 0) return world('observe', {})
        const decision_id = [...results.at(-1).matchAll(/decision_id\W+([\w:.-]+)/g)].at(-1)?.[1]
        const action_name = DAM[results.length - 1]
        return action_name && world('invoke', { action_name, arguments: {}, decision_id })
      })
      expect(record.evaluation, story).toMatchObject({ valid: true, reward: 1 })
      expect(record.outcome.task_termination).toBe('assessment-submitted')
      expect(record.treatment.skills).toMatchObject([{ name: 'aec-world', read: false }])
    })

    test("calls a task's own MCP server over HTTP, and a treatment's over stdio", async (context) => {
      const server = serveHttp().listen(0, '127.0.0.1')
      await once(server, 'listening')
      context.onTestFinished(() => server.close().closeAllConnections())
      const host = `127.0.0.1:${server.address().port}`
      const toml = `[[environment.mcp_servers]]\nname = "world"\ntransport = "http"\nurl = "http://${host}/mcp"
        headers = { x-answer = "SERVER-SAYS-42" }`
      const [asked, input] = world('ask', {})
      const next = (results) =>
        [
          [asked, input],
          [asked.replace('world', 'stock'), input],
        ][results.length]
      const command = ['node', `${repository}/test/support/mcp-server.mjs`, 'stdio']
      const treatments = { served: { mcp_servers: { stock: { command, env: { ANSWER: 'STOCK-SAYS-42' } } } } }
      const { record, story, sent } = await run(
        context,
        { tasks: ['../tasks'], treatments },
        next,
        { 'task.toml': toml },
        [host],
      )
      for (const words of ['SERVER-SAYS-42', 'STOCK-SAYS-42']) expect(sent.includes(words), story).toBe(true)
      expect(
        Object.keys(record.tools).filter((name) => /stock.*ask|ask.*stock/.test(name)),
        story,
      ).toHaveLength(1)
    })

    test('has no score when the provider fails for good', async (context) => {
      const { record, story } = await run(context, { tasks: ['../tasks'] }, (results) =>
        results.length === 0 ? shell('echo 41 > output.md') : { error: { message: 'down' }, status: 500 },
      )
      expect(record.evaluation, story).toMatchObject({ reward: null, invalid_reason: { code: 'provider_error' } })
      expect(record.outcome.provider_error.status).toBe(500)
    })
  })
}
