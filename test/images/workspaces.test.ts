// A repository, a set-up, hidden tests and a service in an image that the suite names.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { KEY, repl, resultsOf } from '../agent/support.ts'
import { TINY } from '../support/images.ts'
import { repository } from '../support/project.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { countingServer } from '../support/trials.ts'
import { gitRepository } from '../workspaces/support.ts'
import { imageProject, USERS } from './packages.ts'

test.for(USERS)('a workspace in an image, as %s', async (user, { skip }) => {
  const { port, requests } = await countingServer()
  const code = "fs.writeFileSync('value', await mcp.call('stock', 'ask'))"
  const model = await scriptedModel((request) =>
    resultsOf(request).length === 0 ? repl('a', code) : { content: 'Done.' },
  )
  const shared = { dataset: [{ id: 'a' }], id: '{{id}}', instruction: 'Go.', reward: 'tests' }
  const workspace = { repo: '../shop.bundle', ref: 'main~1' }
  const apart = { command: '[ "$(cat test/run.sh)" = true -o -h test ]' }
  const tasks = [
    {
      ...{ ...shared, name: 'root', environment: { image: TINY } },
      workspace: {
        ...workspace,
        setup: `wget -Y off -qO /etc/wanted localhost:${port}; rm /bin/tac old`,
        network: [`localhost:${port}`],
      },
      scorers: { tests: { command: '[ ! -e /bin/tac ] && sh test/run.sh /etc/wanted', files: '../hidden' }, apart },
    },
    {
      ...{ ...shared, name: 'served', environment: { dockerfile: '../image/Dockerfile' }, workspace },
      services: { web: { command: 'mkdir www; echo $N > www/n; httpd -p 8000 -h www', env: { N: 42 } } },
      scorers: {
        tests: {
          command: '[ ! -e www ] && wget -qO /tmp/n localhost:8000/n && sh test/run.sh /tmp/n',
          files: '../hidden',
        },
        apart,
      },
    },
  ]
  const files = {
    'hidden/test/run.sh': '[ "$(cat value)" = "$(cat $1)" ]',
    'image/Dockerfile': `FROM ${TINY}\nUSER nobody\n`,
    'stock/server.mjs': readFileSync(`${repository}/test/support/mcp-server.mjs`),
  }
  const mcp_servers = { stock: { command: ['node', '../stock/server.mjs', 'stdio'], env: { ANSWER: 42 } } }
  const agents = {
    links: 'echo 42 > value; rm -r test; ln -s /etc test; killall httpd',
    idle: 'true',
    asks: { harness: 'rlm', model: 'openai/gpt-5.5', base_url: `${model.url}/v1`, mcp_servers },
  }
  const { project, run, aec } = await imageProject(skip, files, agents, { user, suite: { tasks } })
  const { git, commit } = gitRepository(project, 'shop')
  commit('bug', { value: '41', old: '', 'test/run.sh': 'true' })
  commit('fix', { value: '42' })
  git('bundle', 'create', '../shop.bundle', 'main')

  const { records, rewards } = await run([], { OPENAI_API_KEY: KEY })
  const expected = (name) => ({ [`${name}/a/links`]: 1, [`${name}/a/idle`]: 0, [`${name}/a/asks`]: 1 })
  expect(rewards).toEqual({ ...expected('root'), ...expected('served') })
  for (const { evaluation } of Object.values(records)) expect(evaluation.metrics.apart).toBe(1)
  const untouched = { deleted: [], rebuildable: true, outside: { added: [], changed: [], deleted: [] } }
  expect(records['root/a/idle'].frozen).toMatchObject(untouched)
  expect(records['root/a/links'].frozen.deleted).toEqual(['test/run.sh'])
  expect(project.trialFile(records['root/a/links'], 'changes.diff')).toMatch(/-41\n.*\n\+42/)
  expect(records['served/a/idle'].frozen.rebuildable).toBe(false)

  await aec(['score', '.aec/runs/latest', '--out', '.aec/again'], { OPENAI_API_KEY: KEY })
  const again = project
    .records('.aec/again')
    .map(({ task, agent, evaluation }) => [`${task.id}/${agent.name}`, evaluation.reward])
  expect(Object.fromEntries(again)).toMatchObject(expected('root'))
  expect(requests).toHaveLength(1)
})
