// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the variables of compose files
import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { interpolate } from '../../src/tasks/package/compose/interpolate.ts'
import { splitWords } from '../../src/tasks/package/compose/words.ts'
import { readServices } from '../../src/tasks/package/compose.ts'
import { readTaskToml } from '../../src/tasks/package/task-toml.ts'
import { createProject } from '../support/project.ts'

const DOCKERFILE = { Dockerfile: 'FROM x' }

function read(files, toml = '', prepare = (_project) => {}, withheld = []) {
  const inside = Object.entries(files).map(([name, text]) => [`t/environment/${name}`, text])
  const project = createProject({ 't/task.toml': toml, ...Object.fromEntries(inside) })
  prepare(project)
  const { environment } = readTaskToml(project.path('t/task.toml')).toml
  const paths = withheld.map((path) => project.path('t/environment', path))
  return readServices(project.path('t/environment'), environment, paths)
}

test('with no compose file, main is the ready image, or else the Dockerfile', async () => {
  const main = { name: 'main', command: ['sh', '-c', 'sleep infinity'], entrypoint: null }
  const ready = '[environment]\ndocker_image = "ready:1"\nbuild_timeout_sec = 9\nenv = { A = "b" }'
  expect(await read(DOCKERFILE, ready)).toMatchObject([
    { ...main, env: { A: 'b' }, recipe: { name: 'ready:1', seconds: 9 } },
  ])
  const withSkill = { ...DOCKERFILE, 'skills/s/SKILL.md': 's' }
  expect(await read(withSkill, ready, undefined, ['skills/s'])).toMatchObject([{ recipe: { args: {} } }])
  expect(await read({}, ready)).toMatchObject([{ recipe: { name: 'ready:1' } }])
  expect(await read(DOCKERFILE)).toMatchObject([{ ...main, recipe: { args: {}, seconds: 600 } }])
})

test("a compose file is merged over Harbor's own", async () => {
  vi.stubEnv('FROM_HOST', 'private')
  const compose = `\ufeffx-common: &common
  restart: "no"
  networks: [one]
services:
  db:
    <<: *common
    image: postgres:\${TAG:-15}
    container_name: store
    networks: { one: { aliases: [pg] } }
    entrypoint: run 'a b' "c $$HOME"
    user: 70
    ports: ["5432:5432"]
    env_file: [db.env, { path: absent.env, required: false }]
    environment: [B=own, "C=x-\${FROM_HOST}", FROM_HOST, "D=\${TOKEN}", "E=\${LEVEL}"]
    healthcheck: { test: pg_isready, interval: 1m500ms, retries: "7" }
    volumes: [data:/var/data, /scratch]
  api:
    <<: *common
    build: { context: api, dockerfile: Other, args: [V=$LEVEL, FROM_HOST], target: last }
    healthcheck: { disable: true }
  twin: { <<: *common, image: "\${MAIN_IMAGE_NAME}", command: [sleep, 5] }
  tool: { image: x, profiles: [debug], privileged: true }
  main:
    <<: *common
    build: { context: "\${CONTEXT_DIR}" }
    image: \${MAIN_IMAGE_NAME}
    environment: { LEVEL: 1, N: 2 }
    deploy: { resources: { limits: { cpus: "\${CPUS}" } } }
    depends_on: { db: { condition: service_healthy }, twin: { condition: service_completed_successfully } }
    links: [api:web]
    volumes: ["\${HOST_AGENT_LOGS_PATH}:\${ENV_AGENT_LOGS_PATH}", { source: data, target: /data, read_only: true }]
networks: { one: { driver: bridge } }
volumes: { data: }
`.replaceAll('\n', '\r\n')
  const files = { '.env': 'TAG=16\nLEVEL=0', 'db.env': "A=$TAG\nB=file\nQ='$TAG'", 'api/Other': 'FROM y' }
  const toml = '[environment.env]\nLEVEL = "3"\nTOKEN = "${GRANTED}"'
  const [main, db, api, twin, ...rest] = await read({ ...DOCKERFILE, ...files, 'docker-compose.yaml': compose }, toml)
  expect(main).toMatchObject({
    name: 'main',
    env: { LEVEL: '3', N: '2' },
    dependsOn: { db: 'healthy', twin: 'completed', api: 'started' },
    volumes: [{ name: 'data', at: '/data', writable: false }],
  })
  expect(db).toMatchObject({
    recipe: { name: 'postgres:16' },
    aliases: ['store', 'pg'],
    entrypoint: ['run', 'a b', 'c $HOME'],
    command: [],
    user: '70',
    env: { A: '16', B: 'own', C: 'x-', D: '${GRANTED}', E: '3', Q: '$TAG', FROM_HOST: '${FROM_HOST}' },
    healthCheck: { command: ['/bin/sh', '-c', 'pg_isready'], interval: 60.5, timeout: 30, retries: 7 },
    volumes: [{ name: 'data', at: '/var/data', writable: true }, { at: '/scratch' }],
  })
  expect(api).toMatchObject({ aliases: ['web'], command: null, healthCheck: 'none', recipe: { target: 'last' } })
  expect(api.recipe.args).toEqual({ V: '3' })
  expect([twin.recipe.digest, twin.command, rest]).toEqual([main.recipe.digest, ['sleep', '5'], []])
})

test.for([
  [
    'main: { privileged: true, cap_add: [NET_ADMIN], cap_drop: [] }',
    /"services.main.privileged", "services.main.cap_add"$/,
  ],
  ['main: { volumes: ["/var/run/docker.sock:/s"] }', /"services.main.volumes" \(a bind mount at \/s\)/],
  ['main: { volumes: [../..:/s] }', /"services.main.volumes" leads out/],
  ['main: { volumes: [./absent:/s] }', /does not exist/],
  ['main: { network_mode: host }', /"services.main.network_mode"/],
  ['main: { platform: linux/s390x }', /"services.main.platform"/],
  ['main: { build: { secrets: [a] } }', /"services.main.build.secrets"/],
  ['main: { deploy: { resources: { reservations: { devices: [{ count: 1 }] } } } }', /reservations.devices"/],
  ['a: { image: a, networks: [back] }', /"networks" \(more than one\)/],
  ['a: { image: a, restart: always }', /"services.a.restart"/],
  ['main: {}\nnetworks: { default: { internal: true } }', /"networks.default.internal"/],
  ['main: {}\nsecrets: { a: { file: a } }', /"secrets"/],
  ['a: { build: ./absent }', /absent/],
  ['a: { build: ../.. }', /"services.a.build.context" leads out/],
  ['main: { env_file: link }', /"services.main.env_file" leads out/],
  ['a: {}', /needs "image" or "build"/],
  ['a: { image: "${NAME:?}" }', /variable NAME/],
  ['main: { depends_on: [b] }', /names "b"/],
  ['a: { image: a, depends_on: [a] }', /circle/],
  ['main: { command: !reset null }', /!reset.* line 2/],
  ['main: { healthcheck: { interval: 5 } }', /"services.main.healthcheck.interval" must be a time/],
])('%s refuses the task', async ([service, reason]) => {
  const link = (project) => symlinkSync(project.path('package.json'), project.path('t/environment/link'))
  const { refusal } = await read({ ...DOCKERFILE, 'docker-compose.yml': `services:\n  ${service}` }, '', link)
  expect(refusal).toMatch(/^its environment\/docker-compose.yml/)
  expect(refusal).toMatch(reason)
})

test('variables and words are read as a shell reads them', () => {
  const name = fc.constantFrom('SET', 'EMPTY', 'UNSET')
  const { text } = fc.letrec((tie) => ({
    text: fc.array(tie('part'), { maxLength: 3 }).map((parts) => parts.join('.')),
    part: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom('a', '/b', ':-'),
      name.chain((name) => fc.constantFrom(`$${name}`, `\${${name}}`)),
      fc.tuple(name, fc.constantFrom('-', ':-', '+', ':+'), tie('text')).map((parts) => `\${${parts.join('')}}`),
    ),
  }))
  const piece = fc.constantFrom('a', ' ', "'b c'", '"d \\" e"', "''", '\\ ', `"'"`, '-x=1')
  const texts = fc.sample(text, { seed: 1, numRuns: 300 })
  const commands = fc.sample(fc.array(piece), { seed: 1, numRuns: 300 }).map((pieces) => pieces.join(''))
  const env = { SET: 'v', EMPTY: '' }
  const shell = (lines) =>
    execFileSync('/bin/sh', { input: lines.join('\n'), env, encoding: 'utf8' })
      .split('\n')
      .slice(0, -1)
  expect(texts.map((one) => interpolate(one, env))).toEqual(shell(texts.map((one) => `echo "${one}"`)))
  expect(commands.map((command) => ['x', ...splitWords(command), ''].join('|'))).toEqual(
    shell(commands.map((command) => `printf '%s|' x ${command}\necho`)),
  )
})
