// What a package brings beside its image. The model is scripted.
import { expect, test } from 'vitest'
import { KEY, repl, resultsOf } from '../agent/support.ts'
import { TINY } from '../support/images.ts'
import { scriptedModel } from '../support/scripted-model.ts'
import { imageProject, imageTask, USERS } from './packages.ts'

/** An MCP server on stdio, and over HTTP as a CGI script. Its one tool gives the file /answer. */
const SERVER = `#!/bin/sh
answer() {
  id=$(echo "$1" | sed -n 's/.*"id":\\([0-9]*\\).*/\\1/p')
  case $1 in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
    *) result='{"content":[{"type":"text","text":"'$(cat /answer)'"}]}';;
  esac
  [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
}
case $REQUEST_METHOD in
  '') while read -r line; do answer "$line"; done;;
  POST) body=$(answer "$(head -c $CONTENT_LENGTH)")
    [ -n "$body" ] && printf 'Content-Type: application/json\\r\\n\\r\\n%s' "$body" || printf 'Status: 202\\r\\n\\r\\n';;
  *) printf 'Status: 405\\r\\n\\r\\n';;
esac
`

test.for(USERS)("the built-in agent calls the image's MCP server and a sidecar's, as %s", async (user, { skip }) => {
  const toml = `[[environment.mcp_servers]]\nname = "near"\ntransport = "stdio"\ncommand = "/www/cgi-bin/mcp"
    [[environment.mcp_servers]]\nname = "far"\ntransport = "http"\nurl = "http://stock/cgi-bin/mcp"`
  const services = {
    main: { volumes: ['./www:/www:ro', './four:/answer'] },
    stock: { image: TINY, command: 'httpd -f -p 80 -h /www', volumes: ['./www:/www', './two:/answer:ro'] },
  }
  const files = imageTask('t', {
    toml,
    check: '[ "$(cat out)" = 42 ] && [ "$(cat /answer)" = own ] && [ ! -e /www/new ]',
    files: {
      'environment/docker-compose.yaml': { services },
      'environment/www/cgi-bin/mcp': SERVER,
      'environment/four': '4',
      'environment/two': '2',
      'solution/solve.sh': 'echo 42 > out; echo own > /answer',
    },
  })
  const code = `fs.writeFileSync('out', await mcp.call('near', 'ask') + await mcp.call('far', 'ask'))
    await sh('echo own > /answer; touch /www/new')`
  const model = await scriptedModel((request) =>
    resultsOf(request).length === 0 ? repl('a', code) : { content: 'Done.' },
  )
  const agent = { harness: 'rlm', model: 'openai/gpt-5.5', base_url: `${model.url}/v1` }
  const { project, run } = await imageProject(skip, files, { a: agent }, { user })
  const { rewards } = await run([], { OPENAI_API_KEY: KEY })
  expect(rewards, resultsOf(model.requests.at(-1) ?? { messages: [] }).join()).toEqual({ 't/a': 1 })
  expect(project.read('tasks/t/environment/four')).toBe('4')
})

test("a command finds its file of MCP servers, which is not copied into the image's HOME", async ({ skip }) => {
  const toml = '[[environment.mcp_servers]]\nname = "n"\ntransport = "stdio"\ncommand = "/bin/n42"'
  const files = {
    ...imageTask('root', { toml }),
    ...imageTask('nobody', { toml: `${toml}\n[agent]\nuser = "nobody"`, dockerfile: 'RUN chmod 777 .' }),
  }
  const { run } = await imageProject(skip, files, {
    a: 'touch ~/mine && [ ! -e /root/.aec ] && grep -o 42 "$AEC_MCP_CONFIG" > out',
  })
  expect((await run()).rewards).toEqual({ 'root/a': 1, 'nobody/a': 1 })
})
