import { expect, test } from 'vitest'
import { TINY } from '../support/images.ts'
import { shellAgent } from '../support/project.ts'
import { countingServer } from '../support/trials.ts'
import { imageProject, imageTask, USERS } from './packages.ts'

test('the entry point runs first, and a failed start or health check costs no agent', async ({ skip }) => {
  const entry = (script: string) => `ENTRYPOINT ${JSON.stringify(['sh', '-c', `${script}; exec "$@"`, '--'])}`
  const health = (command: string) =>
    `[environment.healthcheck]\ncommand = "${command}"\ninterval_sec = 0.5\nretries = `
  const files = {
    ...imageTask('slow', { dockerfile: entry('sleep 0.5; echo 42 > /tmp/in') }),
    ...imageTask('busy', {
      dockerfile: entry('(i=0; while [ $((i+=1)) -lt 100000 ]; do :; done; echo 42 > /tmp/in) & true'),
    }),
    ...imageTask('checked', {
      dockerfile: entry('(sleep 0.5; echo 42 > /tmp/in) & true'),
      toml: `${health('test -f /tmp/in')}60`,
    }),
    ...imageTask('sick', { toml: `${health('echo no database >&2; false')}1` }),
    ...imageTask('crashed', { dockerfile: entry('echo bad config >&2; exit 5') }),
  }
  const { rewards, records } = await (await imageProject(skip, files, { a: 'cp /tmp/in out' })).run()
  expect(rewards).toEqual({
    'slow/a': 1,
    'busy/a': 1,
    'checked/a': 1,
    'sick/a': 'the health check of "main" exited with 1: no database',
    'crashed/a': 'the service "main" exited with 5: bad config',
  })
  expect(records['sick/a'].sessions).toEqual([])
})

test.for(USERS)('sidecars are reached by name and only on their ports, as %s', async (user, { skip }) => {
  const serve = (text: string) => [
    'sh',
    '-c',
    `mkdir /srv; echo ${text} > /srv/index.html; httpd -p 127.0.0.1:81 -h /srv; exec httpd -f -vv -p 80 -h /srv 2>/tmp/log`,
  ]
  const services = {
    seed: { image: TINY, command: ['sh', '-c', 'sleep 0.2; echo 2 > /data/n'], volumes: ['data:/data'] },
    main: { volumes: ['data:/data'] },
    one: { image: TINY, command: serve('4') },
    two: {
      image: TINY,
      command: serve('$$(cat /data/n)'),
      volumes: ['data:/data:ro'],
      depends_on: { seed: { condition: 'service_completed_successfully' } },
    },
  }
  const toml = `artifacts = [{ source = "/tmp/count", service = "one" }]
    [[verifier.collect]]\nservice = "one"\ncommand = "grep -c url: /tmp/log > /tmp/count"`
  const check = '[ "$(cat out)" = 42 ] && [ "$(wget -qO- http://two)" = 2 ] && [ -e /data/n -a ! -e /data/link ]'
  const files = imageTask('t', {
    toml,
    check,
    files: { 'environment/docker-compose.yaml': { services, volumes: { data: {} } } },
  })
  const script =
    'ln -s /tests/test.sh /data/link; echo $(wget -qO- http://one)$(wget -qO- http://two)$(wget -qO- http://one:81; cat /srv/* /proc/*/root/srv/*) > out'
  const { project, run } = await imageProject(skip, files, { a: script }, { user })
  const { rewards, records } = await run()
  expect(rewards).toEqual({ 't/a': 1 })
  expect(project.trialFile(records['t/a'], 'artifacts/tmp/count')).toBe('1\n')
})

test('a separate verifier gets only the artifacts, without links that lead out, and can be run again later', async ({
  skip,
}) => {
  const toml = `artifacts = ["out", "root", { source = "/data", exclude = ["*.tmp"] }]\n[verifier]\nenvironment_mode = "separate"
    [environment.healthcheck]\ncommand = "test -e /data/old"\nretries = 1`
  const check = `[ "$(cat /app/out /app/in /logs/artifacts/a | xargs)" = "42 pristine art" ] && [ "$(ls /data | xargs)" = "inner kept twin" ] && ! pidof sleep &&
    [ /data/kept -ef /data/twin -a ! -e /app/root ]`
  const own = {
    'tests/Dockerfile': `FROM ${TINY}\nCOPY test.sh /tests/\nRUN sed -i s/pristine/verifiers/ /tests/test.sh; mkdir /app; echo verifiers > /app/in`,
  }
  const dockerfile = 'RUN echo pristine > in; mkdir /data; touch /data/old'
  const files = {
    ...imageTask('same', { toml, check, dockerfile }),
    ...imageTask('own', { toml, check, dockerfile, files: own }),
  }
  const script = `echo 42 > out; echo changed > in; echo art > /logs/artifacts/a; (sleep 60 &); cd /data; rm old
    touch kept x.tmp; ln -s kept inner; ln -s /tests/test.sh absolute; ln -s ../tests above; mkfifo pipe; ln kept twin; ln -s / /app/root`
  const { project, run } = await imageProject(skip, files, { a: script })
  const first = await run()
  expect(first.rewards).toEqual({ 'same/a': 1, 'own/a': 1 })
  project.write(imageTask('same', { toml, check: `${check} && true`, dockerfile }))
  const again = (await run(['--resume'])).records['same/a']
  expect([again.evaluation.reward, again.attempt]).toEqual([1, 2])
  expect(again.timing.started_at).toBe(first.records['same/a'].timing.started_at)
})

test("every arm gets the task's own skills, and its mounts at their host paths", async ({ skip }) => {
  const skill = { 'environment/skills/num/SKILL.md': '---\nname: num\ndescription: d\n---\n4\n' }
  const task = imageTask('t', {
    toml: '[environment]\nskills_dir = "/skills"',
    dockerfile: 'COPY skills /skills',
    files: skill,
  })
  const script = 'echo $(tail -1 $AEC_SKILLS_DIR/num/SKILL.md)$(cat "$0"/n "$0"/.env) > out'
  const agent = { harness: 'command', command: ['bash', '-c', script, '../data'], mounts: ['../data'] }
  const { run } = await imageProject(skip, { ...task, 'data/n': '2\n', 'data/.env': 'KEY=1\n' }, { a: agent })
  const { rewards, records } = await run()
  expect(rewards).toEqual({ 't/a': 1 })
  expect(records['t/a'].treatment.skills).toMatchObject([{ name: 'num', read: true }])
})

test.for(USERS)(
  "each phase has its own grants, and a verifier's caches are warmed once and never changed, as %s",
  async (user, { skip }) => {
    const [agents, verifiers] = [await countingServer(), await countingServer()]
    const get = ({ port }) => `wget -Y off -qO- http://127.0.0.1:${port}`
    const check = `mkdir -p $PIP_CACHE_DIR; cd $PIP_CACHE_DIR; [ -e tool ] || { ${get(verifiers)} > tool; ls /app > listing; }
    [ ! -s listing -a ! -e spoilt ] && touch $(ls /app | sed s/out/spoilt/) x && cmp tool /app/out && ! ${get(agents)}`
    const agent = shellAgent(
      `${get(verifiers)}; httpd -p ${verifiers.port}; ls /aec/scorer && exit; ${get(agents)} > out`,
      { network: [`127.0.0.1:${agents.port}`] },
    )
    const suite = { repetitions: 3, verifier: { network: [`127.0.0.1:${verifiers.port}`] } }
    const { project, run } = await imageProject(skip, imageTask('t', { check }), { a: agent }, { suite, user })
    await run()
    expect(project.records().map(({ evaluation }) => evaluation.reward)).toEqual([1, 1, 1])
    expect([agents.requests.length, verifiers.requests.length]).toEqual([3, 1])
  },
)

test("a service has the verifier's grants unless its task bans them, and a name in /etc/hosts is not sent to the proxy", async ({
  skip,
}) => {
  const { port } = await countingServer()
  const start = `wget -Y off -qO /tmp/index.html http://127.0.0.1:${port}; echo 127.0.0.1 shop.test >> /etc/hosts; exec "$@"`
  const dockerfile = `ENTRYPOINT ${JSON.stringify(['sh', '-c', start, '--'])}`
  const script = 'case ,$no_proxy,$NO_PROXY, in *,shop.test,*,shop.test,*) cp /tmp/index.html out; esac'
  const ban =
    '[environment]\nnetwork_mode = "no-network"\n[agent]\nnetwork_mode = "public"\n[verifier]\nnetwork_mode = "public"'
  const files = { ...imageTask('t', { dockerfile }), ...imageTask('banned', { dockerfile, toml: ban }) }
  const agent = shellAgent(script, { network: ['example.invalid'] })
  const { run } = await imageProject(
    skip,
    files,
    { a: agent },
    { suite: { verifier: { network: [`127.0.0.1:${port}`] } } },
  )
  const { rewards, records } = await run()
  expect(rewards).toEqual({ 't/a': 1, 'banned/a': 0 })
  expect(records['t/a'].isolation.task_reached_hosts).toEqual([`127.0.0.1:${port}`])
})

test('steps share a container, and what one spoils does not void the next', async ({ skip }) => {
  const task = imageTask('t', {
    toml: '[environment]\nskills_dir = "/skills"\n[[steps]]\nname = "one"\n[[steps]]\nname = "two"',
    dockerfile: 'COPY skills /skills',
    check: '[ "$(cat out)" = 42 ] && pidof sleep >&2',
    files: {
      'environment/skills/num/SKILL.md': '---\nname: num\ndescription: d\n---\n42\n',
      'steps/one/instruction.md': 'one',
      'steps/two/instruction.md': 'two',
    },
  })
  const spoiler = `[ $(cat) = one ] && (sleep 60 &); tail -1 $AEC_SKILLS_DIR/num/SKILL.md > out; printf '\\377' > /skills/num/SKILL.md`
  const { rewards, records } = await (await imageProject(skip, task, { spoiler, wrecker: 'rm /bin/sh' })).run()
  expect(rewards).toEqual({ 't/spoiler': 1, 't/wrecker': 0 })
  expect(records['t/wrecker'].steps[1].output_fault).toContain('its shell')
})
