// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the variables of task.toml
// A task's own MCP servers. They are real, and the model is scripted.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { call, KEY, repl, resultsOf } from '../agent/support.ts'
import { MODES, skipWithout } from '../environments/boxes.ts'
import { serveHttp } from '../support/mcp-server.mjs'
import { answerTask, createProject, repository, SAME_USER, shellAgent } from '../support/project.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { callModel, runScripts } from '../support/trials.ts'

const STDIO = 'transport = "stdio"\ncommand = "node"\nargs = ["/workspace/server.mjs", "stdio"]'
const taskWith = (name, server) =>
  answerTask(`tasks/${name}`, {
    'task.toml': `[environment.env]\nANSWER = "42"\n[[environment.mcp_servers]]\nname = "stock"\n${server}`,
    'environment/server.mjs': readFileSync(`${repository}/test/support/mcp-server.mjs`),
  })

async function listen() {
  const server = serveHttp().listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `127.0.0.1:${server.address().port}`
}

const outcomesOf = (project) =>
  Object.fromEntries(
    project
      .records()
      .map(({ task, agent, evaluation }) => [
        `${task.id} ${agent.name}`,
        evaluation.reward ?? evaluation.invalid_reason,
      ]),
  )

test.for(MODES)('%s: the built-in agent calls a server of each kind', async (isolation, { skip }) => {
  skipWithout(isolation, skip)
  const host = await listen()
  const model = await scriptedModel((request) => {
    const results = resultsOf(request)
    const steps = request.tools.some((tool) => tool.function.name === 'repl')
      ? [repl('a', "fs.writeFileSync('output.md', await mcp.call('stock', 'ask'))")]
      : [
          call('a', 'mcp_call', { server: 'stock', tool: 'ask' }),
          call('b', 'shell', { command: `echo ${Number(results[0])} > output.md` }),
        ]
    return steps[results.length] ?? { content: 'Done.' }
  })
  const agent = { harness: 'rlm', model: 'openai/gpt-5.5', base_url: `${model.url}/v1`, network: [host] }
  const project = createProject({
    ...taskWith('stdio', STDIO),
    ...taskWith(
      'http',
      `transport = "streamable-http"\nurl = "http://${host}/mcp"\nheaders = { x-answer = "4\${HOME:-2}" }`,
    ),
    ...taskWith('sse', `url = "http://${host}/sse"\nheaders = { x-answer = "42" }`),
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation,
      agents: { a: agent, ...(isolation === SAME_USER && { b: { ...agent, options: { features: { repl: false } } } }) },
    },
  })
  await project.aec(['run'], { OPENAI_API_KEY: KEY })
  expect(outcomesOf(project)).toMatchObject({ 'stdio a': 1, 'http a': 1, 'sse a': 1 })
  expect(new Set(Object.values(outcomesOf(project)))).toEqual(new Set([1]))
})

test('a command gets a file, and an agent that cannot take a server is refused before it is prompted', async () => {
  const host = await listen()
  const secret = 'made-up-token'
  const project = createProject({
    ...taskWith(
      'keyed',
      `transport = "http"\nurl = "http://${host}/mcp"\nheaders = { Authorization = "Bearer \${TOKEN}" }`,
    ),
    ...taskWith('sidecar', 'url = "http://stock:8000/sse"'),
    'own.mjs': `export default { preflight: async () => ({ command: [], version: null, programs: [], files: [] }), act() {} }`,
  })
  const granted = { network: [host], secrets: ['TOKEN'] }
  const agents = {
    command: shellAgent(`cp "$AEC_MCP_CONFIG" ${project.path('config.json')}; echo 42 > output.md`, granted),
    keyless: shellAgent('true', { network: [host] }),
    acp: { harness: 'acp', command: ['node', `${repository}/test/support/fake-acp-agent.mjs`], ...granted },
    own: { harness: '../own.mjs', ...granted },
    oracle: { harness: 'oracle' },
  }
  project.write({ 'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, internet: true, agents } })
  await project.aec(['run'], { TOKEN: secret })
  const refused = (pattern) => ({ code: 'task_refused', message: expect.stringMatching(pattern) })
  expect(outcomesOf(project)).toMatchObject({
    'keyed command': 1,
    'keyed keyless': refused(/lacks TOKEN/),
    'keyed acp': refused(/"environment.mcp_servers".*"mcpCapabilities" lack http/),
    'keyed own': refused(/"environment.mcp_servers".*cannot take a server over http/),
    'keyed oracle': 1,
    'sidecar command': refused(/cannot reach http:\/\/stock:8000/),
    'sidecar oracle': 1,
  })
  expect(project.json('config.json').mcpServers).toEqual({
    stock: { type: 'http', url: `http://${host}/mcp`, headers: { Authorization: `Bearer ${secret}` } },
  })
  const acp = project.records().find(({ task, agent }) => task.id === 'keyed' && agent.name === 'acp')
  expect(project.trialFile(acp, 'logs/acp.jsonl')).not.toContain('session/')
})

test.for([
  ['public', 1],
  ['allowlist', 0],
])("under the policy %s, a provider's web search gives %i", async ([mode, reward]) => {
  const { url } = await scriptedModel(() => ({ content: 'Done.' }))
  const messages = [{ role: 'user', content: 'Hello' }]
  const script = `${callModel({ messages })} && ${callModel({ messages, web_search_options: {} })} && echo 42 > output.md`
  const { rewards } = await runScripts(
    { a: script },
    {
      task: { 'task.toml': `[agent]\nnetwork_mode = "${mode}"` },
      agent: { model: 'openai/gpt-5.5', base_url: `${url}/v1`, allow: { hosted_tools: ['web_search'] } },
      env: { OPENAI_API_KEY: KEY },
    },
  )
  expect(rewards.a).toBe(reward)
})
