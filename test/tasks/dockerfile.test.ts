import { mkdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { MODES, skipWithout } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { answerTask, createProject, SAME_USER, shellAgent } from '../support/project.ts'
import { runScripts } from '../support/trials.ts'

const DOCKERFILE = `FROM alpine AS build
WORKDIR /build
COPY generator.py .

FROM python:3.12-slim
ARG PLACE=/app
ENV GREETING="good day" \\
    DATA=/data/in
ENV PATH="\${PLACE}/bin:$PATH"
RUN pip install pandas
WORKDIR $PLACE
COPY --chown=1:1 ["a b.txt", "./"]
COPY t,1.tsv \\
     *.csv tables/
COPY bin bin
COPY inputs $DATA
COPY skills /root/.claude/skills
COPY --from=build /build/out /app/out
`

test.for(MODES)("%s honours a Dockerfile's WORKDIR, COPY and ENV", async (isolation, { skip }) => {
  skipWithout(isolation, skip)
  const { project, records, rewards } = await runScripts(
    {
      works:
        'find . -type f -not -path "./.outside/*" | LC_ALL=C sort >&2; cat /root/.claude/skills/k/SKILL.md >&2 2>&-; greet >&2; cp $DATA/deep/n.txt $DATA/copy.txt; echo 42',
      wrecks: 'mv .outside moved; ln -s moved .outside; echo 42',
    },
    {
      suite: { isolation },
      task: {
        'instruction.md': 'Write /app/answer.txt.',
        'environment/Dockerfile': DOCKERFILE,
        'environment/generator.py': 'the answer',
        'environment/a b.txt': 'a',
        'environment/t,1.tsv': 't',
        'environment/t.csv': 't',
        'environment/bin/greet': '#!/bin/sh\necho $GREETING',
        'environment/inputs/deep/n.txt': '42',
        'environment/skills/k/SKILL.md': 'hidden',
        'solution/solve.sh':
          'grep -q hidden /root/.claude/skills/k/SKILL.md && echo 42 | tee /app/answer.txt > /data/in/copy.txt',
        'tests/test.sh':
          'r=0; [ "$(cat answer.txt)$(cat /data/in/copy.txt)$(greet)" = "4242good day" ] && r=1; echo $r > /logs/verifier/reward.txt',
      },
    },
  )
  expect(rewards).toEqual({ works: 1, wrecks: 0 })
  expect(project.trialFile(records.works, 'logs/stderr.log')).toBe(
    './a b.txt\n./bin/greet\n./tables/t,1.tsv\n./tables/t.csv\ngood day\n',
  )
  expect(project.trialFile(records.works, 'output/.outside/data/in/copy.txt')).toBe('42')
})

test('an agent cannot void its trial with a file where the workdir is mounted', async ({ skip }) => {
  skipWithout('linux_sandbox', skip)
  const { rewards } = await runScripts(
    { wrecks: 'mv .outside moved; mkdir -p .outside/app; touch .outside/app/job' },
    {
      suite: { isolation: 'linux_sandbox' },
      task: {
        'environment/Dockerfile': 'FROM x\nWORKDIR /app/job\n',
        'solution/solve.sh': 'touch done /app/above',
        'tests/test.sh': 'r=0; [ -f done -a -f /app/above ] && r=1; echo $r > /logs/verifier/reward.txt',
      },
    },
  )
  expect(rewards).toEqual({ wrecks: 0 })
})

test('a package that needs its image is not scored 0, even for the oracle, and the reason names what is lacking', async ({
  skip,
}) => {
  needs(skip, 'python3')
  const task = {
    'environment/Dockerfile': 'FROM python:3.12\nRUN pip install rare-solver\n',
    'solution/solve.sh': 'python3 -c "import rare_solver"',
    'tests/test.sh': 'rare-runner /tests; echo 0 > /logs/verifier/reward.txt',
  }
  const { project, records } = await runScripts({}, { task, suite: { agents: { oracle: { harness: 'oracle' } } } })
  expect(records.oracle.evaluation.reward).toBeNull()
  const { stdout } = await project.aec(['check', 'tasks', '--isolation', MODES[0]])
  expect(stdout).toMatch(
    /lacks: the command rare-runner, the Python module rare_solver.[\s\S]*RUN pip install rare-solver/,
  )
})

test('with no solution, a verifier that lacks a tool scores nobody, unless the agent was asked for that tool', async () => {
  const files = (name, instruction) => ({
    [`tasks/${name}/task.toml`]: '',
    [`tasks/${name}/instruction.md`]: instruction,
    [`tasks/${name}/tests/test.sh`]: 'rare-runner; echo 0 > /logs/verifier/reward.txt',
  })
  const project = createProject({
    ...files('asked', 'Write rare-runner.'),
    ...files('lacking', 'Answer.'),
    ...files('spelt', 'Write Rare_Runner.'),
    ...files('shown', 'Follow SPEC.md.'),
    'tasks/shown/environment/SPEC.md': 'Write rare-runner.',
    ...files('installed', 'Use rare-runner.'),
    'tasks/installed/environment/Dockerfile': 'FROM x\nRUN pip install rare-runner',
    ...files('part', 'Ask the rare-runners.'),
    'tasks/part/tests/test.sh': 'sh -c rare-runner; echo 0 > /logs/verifier/reward.txt',
    'suites/s.yaml': { tasks: ['../tasks'], isolation: SAME_USER, agents: { a: shellAgent('true') } },
  })
  await project.aec(['run'])
  const outcomes = project.records().map(({ task, evaluation }) => [task.id, evaluation.invalid_reason?.code ?? 0])
  const named = (wanted) => outcomes.flatMap(([id, outcome]) => (outcome === wanted ? id : [])).sort()
  expect(named(0)).toEqual(['asked', 'shown', 'spelt'])
  expect(named('verifier_unhealthy')).toEqual(['installed', 'lacking', 'part'])
  const { stdout } = await project.aec(['check', 'tasks/lacking', '--isolation', SAME_USER])
  expect(stdout).toContain('lacks: the command rare-runner')
})

test('a file that the Dockerfile copies and the package lacks makes the trial invalid', async () => {
  const { records } = await runScripts(
    { a: 'echo 42' },
    { task: { 'environment/Dockerfile': 'FROM x\nCOPY big.bin /workspace/\n' } },
  )
  expect(records.a.evaluation.invalid_reason).toEqual({
    code: 'staging_failed',
    message: expect.stringContaining('Dockerfile:2: "big.bin"'),
  })
})

test.for(['/workspace', '/app'])('.dockerignore hides files in %s, and its last rule decides', async (workdir) => {
  const { project, records } = await runScripts(
    { a: 'find . -mindepth 1 | LC_ALL=C sort | xargs >&2' },
    {
      task: {
        'environment/Dockerfile': `FROM x\nWORKDIR ${workdir}\nCOPY . .\n`,
        'solution/solve.sh': 'true',
        'tests/test.sh': 'echo 1 > /logs/verifier/reward.txt',
        'environment/.dockerignore': '# a\r\n/answer.txt\r\nkeys/\r\n!keys/public\r\n*.log\r\n',
        ...Object.fromEntries(
          ['answer.txt', 'keys/private', 'keys/public', 'a.log', 'd/b.log'].map((path) => [`environment/${path}`, 'x']),
        ),
      },
    },
  )
  expect(project.trialFile(records.a, 'logs/stderr.log')).toBe('./d ./d/b.log ./keys ./keys/public\n')
})

test('an earlier stage, --chmod, empty folders, a usual folder and the env tables are honoured', async () => {
  const project = createProject({
    ...answerTask('tasks/sound', {
      'task.toml': `[verifier.env]\nWANT = "42"\nOTHER = "\${AMBIENT:-none}"\n[solution.env]\nSAY = "42"\n`,
      'instruction.md': 'Write /app/o.txt.',
      'environment/Dockerfile': 'FROM x AS Base\nCOPY --chmod=755 d.sh /data/\nCOPY out /data/out\nFROM base\n',
      'environment/d.sh': 'echo $SAY',
      'solution/solve.sh': '/data/d.sh > /data/out/a && cp /data/out/a out/a && cp out/a /app/o.txt',
      'tests/test.sh': 'r=0; [ "$(cat /app/o.txt) $OTHER" = "$WANT none" ] && r=1; echo $r > /logs/verifier/reward.txt',
    }),
    ...answerTask('tasks/keyed', {
      'task.toml': `[verifier.env]\nKEY = "\${AMBIENT}"\n`,
      'tests/test.sh': 'r=0; [ "$KEY" = k-123 ] && r=1; echo $r > /logs/verifier/reward.txt',
    }),
    'suites/s.yaml': {
      tasks: ['../tasks/keyed'],
      isolation: SAME_USER,
      verifier: { secrets: ['AMBIENT'] },
      agents: { oracle: { harness: 'oracle' } },
    },
  })
  mkdirSync(project.path('tasks/sound/environment/out'))
  const env = { AMBIENT: 'k-123' }
  const check = (name) => project.aec(['check', `tasks/${name}`, '--isolation', SAME_USER], env)
  const sound = await check('sound')
  expect(sound.exitCode, sound.all).toBe(0)
  expect((await check('keyed')).stdout).toContain('lacks: the secret AMBIENT')
  await project.aec(['run'], env)
  expect(project.records()).toMatchObject([{ evaluation: { reward: 1 } }])
})
