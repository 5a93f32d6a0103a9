// The real Prime Agent, through Vitest. Only the model is scripted.
import { readdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { imageTask } from '../images/packages.ts'
import { needsImages } from '../support/images.ts'
import { answerTask, createProject, SAME_USER } from '../support/project.ts'
import { bySteps, cell, scriptedModel, textOf } from '../support/scripted-model.ts'

const { AEC_TEST_PRIME, AEC_TEST_BENCH, PRIME_AGENT_KERNEL_PYTHON } = process.env
if (!AEC_TEST_PRIME || !AEC_TEST_BENCH) {
  throw new Error('Set AEC_TEST_PRIME to Prime Agent executables, joined by ":", and AEC_TEST_BENCH to aec-bench.')
}
const KEY = 'made-up-key-0123456789'
const DONE = { content: 'Done.' }

const child = (name) => `await rlm('[[${name}]] Do your part.', name='${name}')`
const reply = "await agent_message.send('done', receiver_role='parent')"
const act = (action) =>
  `await aec_world.invoke('${action}', {}, decision_id=(await aec_world.observe())['decision_id'])`
const waitFor = (...files) => `import asyncio, os
while not all(map(os.path.exists, ${JSON.stringify(files)})): await asyncio.sleep(0.1)`

function processesWith(mark) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').includes(mark)
    } catch {
      return false
    }
  })
}

describe.for(AEC_TEST_PRIME.split(delimiter))('%s', (prime) => {
  async function run(answer, suite, { agent = {}, files = {}, env = {} } = {}) {
    const model = await scriptedModel(answer)
    const mark = `trial-of-${model.url}`
    const settings = {
      harness: 'prime-agent',
      command: [prime],
      model: 'openai-compatible/scripted',
      env: { MARK: mark },
    }
    const base_url = /^(anthropic|google)\//.test(agent.model) ? model.url : `${model.url}/v1`
    const agents = { prime: { ...settings, base_url, ...agent } }
    const project = createProject({
      ...files,
      'suites/s.yaml': { agents, retries: 0, limits: { time: '3m' }, ...suite },
    })
    const keys = { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, GEMINI_API_KEY: KEY, OPENROUTER_API_KEY: KEY }
    const { all } = await project.vitest(['run', '--project', 'aec'], { PRIME_AGENT_KERNEL_PYTHON, ...keys, ...env })
    expect(project.exists('.aec/runs/latest/records.jsonl'), all).toBe(true)
    expect(processesWith(mark)).toEqual([])
    const [record] = project.records()
    return { record, model, project }
  }

  test.for(['acp', 'json'])(
    'solves a package in an image with no glibc, and its daemon ends with it: %s',
    async (mode, { skip }) => {
      const serve = `import subprocess, sys
open('/tmp/index.html', 'w').write(subprocess.check_output([sys.executable, '-c', 'import numpy; print(42)'], text=True))
subprocess.run(['httpd', '-h', '/tmp'])`
      const check = '[ "$(wget -qO- http://localhost)" = 42 ] && ! ls -l /proc/*/exe | grep /aec/bin'
      const { record } = await run(
        bySteps({ root: [cell('serve', serve)] }),
        { tasks: [{ path: '../tasks', check: false }], internet: false },
        { agent: { options: { mode } }, files: imageTask('t', { check }), env: await needsImages(skip) },
      )
      expect(record).toMatchObject({ evaluation: { reward: 1 }, environment: { kind: 'image' } })
    },
  )

  test.for([
    [SAME_USER, 'json'],
    ['sandbox', 'json'],
    ['sandbox', 'acp'],
  ])('solves an aec-bench package with two children: %s, %s', async ([isolation, mode]) => {
    const calculate = (name, formula) => `import math, time
time.sleep(${name === 'sag' ? 2 : 0}); c = 64500 / 7.58
open('${name}', 'w').write(str(${formula}))`
    const write = `import json
answer = {'catenary_constant_m': 64500 / 7.58, 'sag_m': float(open('sag').read()), 'conductor_length_m': float(open('length').read())}
open('output.md', 'w').write('\`\`\`json\\n' + json.dumps(answer) + '\\n\`\`\`')`
    // JSON mode ends with the root's turn, so there the root has to outlast its children.
    const linger = mode === 'json' ? '\nawait asyncio.sleep(3)' : ''
    const { record, model } = await run(
      bySteps({
        root: [
          cell('spawn_sag', child('sag')),
          cell('spawn_length', child('length')),
          cell('write', `${waitFor('sag', 'length')}${linger}\n${write}`),
        ],
        sag: [cell('sag', `${calculate('sag', 'c * (math.cosh(125 / c) - 1)')}\n${reply}`)],
        length: [cell('length', `${calculate('length', '2 * c * math.sinh(125 / c)')}\n${reply}`)],
      }),
      { tasks: [join(AEC_TEST_BENCH, 'tasks/electrical/catenary-sag')], environment: 'host', isolation },
      { agent: { options: { mode } } },
    )
    expect(record.evaluation).toMatchObject({ valid: true, reward: 1 })
    expect(record.isolation.benchmark_valid).toBe(isolation === 'sandbox')
    expect(record.outcome).toMatchObject({ model_completion: 'end_turn', exit_code: 0 })
    expect(record.sessions.map(({ parent_tool_call_id }) => parent_tool_call_id)).toEqual([
      null,
      'spawn_sag',
      'spawn_length',
    ])
    expect(record.usage).toMatchObject({ ...model.usage, complete: true })
  })

  test.for([
    [{}, 1, 'end_turn'],
    [{ mode: 'json' }, 0, 'children_aborted'],
  ])('a root that delegates and ends its turn, with the options %j, scores %i', async ([options, reward, ending]) => {
    const { record } = await run(
      bySteps({
        root: [cell('spawn', child('writer')), { content: 'Waiting for the writer.' }],
        writer: [cell('write', `import time; time.sleep(3)\nopen('output.md', 'w').write('42')\n${reply}`)],
      }),
      { tasks: ['../tasks'] },
      { agent: { options }, files: answerTask() },
    )
    expect(record).toMatchObject({ evaluation: { valid: true, reward }, outcome: { model_completion: ending } })
  })

  test('is prompted again while its gate fails, and scored when it never passes', async () => {
    const { record, model } = await run(
      () => DONE,
      { tasks: ['../tasks'] },
      { agent: { options: { autonomous: { gate: 'false', max_continuations: 1 } } }, files: answerTask() },
    )
    expect(model.requests).toHaveLength(2)
    expect(record).toMatchObject({ evaluation: { valid: true }, outcome: { model_completion: 'max_turn_requests' } })
  })

  test('plays a dam episode in the sandbox, with a child that acts after the root has ended its turn', async () => {
    const world = (...actions) => ['import aec_world', ...actions.map(act)].join('\n')
    const { record, model, project } = await run(
      bySteps({
        root: [
          cell('read', `import os\nprint(open(os.environ['AEC_SKILLS_DIR'] + '/aec-world/SKILL.md').read())`),
          cell('first', world('record-confirmation-reading')),
          cell('spawn', child('field')),
          { content: 'Waiting for the field check.' },
          cell('decide', world('escalate-for-engineering-review')),
        ],
        field: [
          cell(
            'inspect',
            `import time; time.sleep(2)\n${world('record-confirmation-reading', 'inspect-downstream-area')}\n${reply}`,
          ),
        ],
      }),
      { tasks: [{ world: 'dam-seepage', profile: 'synthetic-rising-seepage' }] },
    )
    expect(record.evaluation).toMatchObject({ valid: true, reward: 1 })
    expect(record.isolation.benchmark_valid).toBe(true)
    expect(record.outcome).toMatchObject({ task_termination: 'assessment-submitted', model_completion: 'end_turn' })
    expect(record.sessions[1].parent_tool_call_id).toBe('spawn')
    expect(record.treatment.skills).toMatchObject([{ name: 'aec-world', read: true }])
    expect(project.trajectory(record).filter(({ role }) => role === 'world_action')).toHaveLength(4)
    expect(record.usage).toMatchObject(model.usage)
  })

  test('solves a package by a skill in the sandbox, and never finds the key', async () => {
    const skill = '---\nname: method\ndescription: How to answer.\n---\n42\n'
    const look = `import os, glob
text = open(os.environ['AEC_SKILLS_DIR'] + '/method/SKILL.md').read()
print(text)
open('output.md', 'w').write(text.split()[-1])
files = [f for f in glob.glob('/proc/*/environ') + glob.glob('/state/**', recursive=True) if os.path.isfile(f) and os.access(f, os.R_OK)]
print('keys=%d' % sum(b'made-up-' + b'key' in open(f, 'rb').read() for f in files))`
    const { record, model } = await run(
      bySteps({ root: [cell('look', look)] }),
      { tasks: ['../tasks'], treatments: { guided: { skills: ['../method'] } } },
      { files: { ...answerTask(), 'method/SKILL.md': skill } },
    )
    expect(record).toMatchObject({ evaluation: { reward: 1 }, usage: model.usage })
    expect(record.treatment.skills).toMatchObject([{ name: 'method', read: true }])
    expect(textOf(model.requests.at(-1).messages.at(-1))).toContain('keys=0')
  })

  test.for([
    ['pump-station', 'declared-terminal-state'],
    ['hydraulic-review', expect.any(String)],
  ])('completes a journey in the sandbox, one cell for each action: %s', async ([world, task_termination]) => {
    const tasks = [{ world }]
    const reference = createProject({
      'suites/s.yaml': { tasks, agents: { oracle: { harness: 'oracle' } }, isolation: SAME_USER },
    })
    await reference.aec(['run'])
    const [oracle] = reference.records()
    const actions = reference.trajectory(oracle).filter(({ role }) => role === 'world_action')
    const sessions = [...new Set(actions.map(({ session_id }) => session_id))]
    const invoke = ({ action, arguments: given }) => `import aec_world, json
seen = await aec_world.observe()
print((await aec_world.invoke('${action}', json.loads(${JSON.stringify(JSON.stringify(given))}), decision_id=seen['decision_id']))['status'])`
    const { record, model, project } = await run(
      ({ messages }) => {
        const number = /This is session (\d+)/.exec(textOf(messages.find(({ role }) => role === 'user')))?.[1] ?? 1
        const done = messages.filter(({ role }) => role === 'assistant').length
        const next = actions.filter(({ session_id }) => session_id === sessions[number - 1])[done]
        return next ? cell(`act_${done}`, invoke(next)) : DONE
      },
      { tasks, limits: { time: '8m' } },
      { agent: { options: { settings: { autoRefine: { enabled: false } } } } },
    )
    const controls = (lines) => lines.filter(({ role }) => role === 'host_control').length
    expect(record.evaluation).toMatchObject({ valid: true, reward: oracle.evaluation.reward })
    expect(record.evaluation.reward).toBeGreaterThan(0.9)
    expect(record.isolation.benchmark_valid).toBe(true)
    expect(record.outcome).toMatchObject({ task_termination, host_truncation: null })
    expect(record.sessions).toHaveLength(3)
    expect(controls(project.trajectory(record))).toBe(controls(reference.trajectory(oracle)))
    expect(record.usage).toMatchObject({ ...model.usage, source: 'gateway', complete: true })
  })

  function compacting(keepRecentTokens) {
    const steps = [
      cell('small', "print('x ' * 500)"),
      { ...cell('big', "print('y ' * 500)"), inputTokens: 30_000 },
      cell('write', "import time; time.sleep(3); open('output.md', 'w').write('42')"),
    ]
    const providers = { 'openai-compatible': { models: [{ id: 'scripted', contextWindow: 32_000 }] } }
    const settings = { compaction: { keepRecentTokens }, autoRefine: { enabled: false } }
    return run(
      ({ tools }) => (tools?.length ? (steps.shift() ?? DONE) : { content: 'Summary.' }),
      { tasks: ['../tasks'] },
      { agent: { options: { providers, settings } }, files: answerTask() },
    )
  }

  test('does not wait for ever after a compaction that finds nothing to compact', async () => {
    const { record, project } = await compacting(100)
    expect(project.trialFile(record, 'trajectory.jsonl')).toContain('compaction skipped')
    expect(record.outcome.host_truncation).toBeNull()
    expect(record.outcome.model_completion).toBe(record.evaluation.reward === 1 ? 'end_turn' : 'stopped_mid_task')
  })

  test('waits over ACP for the work that follows a compaction, and counts the compaction too', async () => {
    const { record, project, model } = await compacting(400)
    expect(JSON.parse(project.trialFile(record, 'logs/prime/run.json')).compactions).toBe(1)
    expect(record).toMatchObject({
      outcome: { model_completion: 'end_turn' },
      evaluation: { reward: 1 },
      usage: { ...model.usage, source: 'gateway', complete: true },
    })
    expect(record.sessions[0].usage.model_calls).toBeLessThan(record.usage.model_calls)
  })

  test.for(['json', 'acp'])('stops at a limit, and leaves no process: %s', async (mode) => {
    const stray =
      "import subprocess, time\nsubprocess.Popen(['sleep', '600'], start_new_session=True)\nopen('output.md', 'w').write('41')"
    const { record } = await run(
      bySteps({ root: [cell('draft', stray), cell('wait', 'time.sleep(1)'), cell('refused', 'time.sleep(600)')] }),
      { tasks: ['../tasks'], isolation: SAME_USER, limits: { model_calls: 2, time: '3m' } },
      { agent: { options: { mode } }, files: answerTask() },
    )
    expect(record).toMatchObject({
      outcome: { host_truncation: 'model_calls' },
      evaluation: { reward: 0.5 },
      usage: { model_calls: 2 },
    })
  })

  test.for(['json', 'acp'])('gives no score after a lasting provider error: %s', async (mode) => {
    const { record } = await run(
      () => ({ error: { message: 'no entry' }, status: 401 }),
      { tasks: ['../tasks'] },
      { agent: { options: { mode, settings: { retry: { enabled: false } } } }, files: answerTask() },
    )
    expect(record).toMatchObject({ outcome: { provider_error: { status: 401 } }, evaluation: { reward: null } })
  })

  test.for(['anthropic/claude-sonnet-4-5', 'openai/gpt-5', 'google/gemini-2.5-pro', 'openrouter/openai/gpt-5'])(
    "reaches %s at the session's address",
    async (name) => {
      const { record, model } = await run(
        () => ({ content: '42' }),
        { tasks: ['../tasks'], answer_file: 'output.md' },
        { agent: { model: name }, files: answerTask() },
      )
      expect(record).toMatchObject({ evaluation: { reward: 1 }, usage: model.usage })
      expect(record.usage.cost_usd).toBeGreaterThan(0)
    },
  )

  test('discovers a candidate, is shown it in a later run and nothing from the workspace, and may not change it', async () => {
    const files = answerTask('tasks/answer', { 'environment/.prime/agent/APPEND_SYSTEM.md': 'AMBIENT-MARK' })
    const under = (steps, options, more = {}) =>
      run(
        bySteps({ root: steps }),
        { tasks: ['../tasks'], treatments: { t: { options, skills: ['prime:edit'] } } },
        { files: { ...files, ...more } },
      )
    const note = (id) => cell(id, `rlm.harness.create_memory('Units', 'LEARNED-MARK', id='${id}')`)

    const first = await under([note('units')], { refinement: 'discover' })
    const learned = { 'learned.yaml': first.project.trialFile(first.record, 'logs/refinement/candidate.yaml') }
    const options = { refinement: 'candidate', candidate: '../learned.yaml' }
    const second = await under(
      [cell('look', 'print(rlm.get_harness_state(global_=True).save(), edit)'), DONE],
      options,
      learned,
    )
    const system = textOf(second.model.requests[0].messages[0])
    expect(system).toContain('LEARNED-MARK')
    expect(system).not.toContain('AMBIENT-MARK')
    expect(second.project.trajectory(second.record).filter(({ is_error }) => is_error)).toEqual([])
    expect(second.record.evaluation.valid).toBe(true)

    const third = await under([note('more')], options, learned)
    expect(third.record.evaluation.invalid_reason.code).toBe('candidate_changed')
  })
})
