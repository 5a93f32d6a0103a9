// Random trees and edits, through the real command. Every party lists the workspace with `find`, and the lists must agree.
import { mkdirSync, readFileSync } from 'node:fs'
import { execa } from 'execa'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { MODES, SANDBOX, skipWithout } from '../environments/boxes.ts'
import { needs } from '../support/needs.ts'
import { createProject, repository } from '../support/project.ts'

const { AEC_TEST_SEED = '1', AEC_TEST_TREES = '8' } = process.env
const NAMES = [
  'a',
  'b',
  'sub',
  'two words',
  '-rf',
  String.raw`new\nline`,
  String.raw`\xff\xfe`,
  'é',
  '.hidden',
  String.raw`q"\\`,
]

/** `pick TYPE N` sets $p to the Nth path of that type, and `place N NAME` sets $q to a path in the Nth folder. */
const TOOLS = String.raw`export LC_ALL=C
pick() { mapfile -d '' all < <(find . -mindepth $3 -type $1 ! -path './pad*' -print0 | sort -z); p=@{all[$2 % (@{#all[@]} ? @{#all[@]} : 1)]:-./none}; }
place() { local was=$p; pick d $1 0; q=$p/$2; p=$was; }
list() { { find . -printf '%p\0%y\0%m\0%T@\0%l\0%i\0' -type f -readable -exec sh -c 'cksum < "$0"' {} \; -printf '\0' -o -printf '\0'; } 2>/dev/null | base64 -w0; echo; }
`.replaceAll('@{', '${')

const number = fc.nat(50)
const name = fc.constantFrom(...NAMES).map((name) => `$'${name}'`)
const step = (write, ...parts) => fc.tuple(...parts).map((values) => write(...values))
const SAFE_STEPS = [
  step(
    (n, to, text) => `place ${n} ${to}; [ -p "$q" ] || printf '${text}' > "$q"`,
    number,
    name,
    fc.constantFrom('', 'one\\n', 'a\\r\\nb', '\\0bin\\1', 'x\\ny\\nz\\n'),
  ),
  step((n, to) => `place ${n} ${to}; mkdir "$q"`, number, name),
  step((n, to) => `place ${n} ${to}; mkdir "$q"; echo in > "$q/a"`, number, name),
  step((n, m, to) => `pick f,d ${n} 1; place ${m} ${to}; ln -srT "$p" "$q"`, number, number, name),
  step((n, to) => `place ${n} ${to}; ln -sT nowhere "$q"`, number, name),
  step((n, m, to) => `pick f ${n} 1; place ${m} ${to}; ln -T "$p" "$q"`, number, number, name),
  step(
    (n, time) => `pick f,d,l ${n} 0; touch -h -d @${time} "$p"`,
    number,
    fc.constantFrom('1', '-86400.5', '1000000000.123456', '4102444800'),
  ),
  step((n, mode) => `pick f ${n} 1; chmod ${mode} "$p"`, number, fc.constantFrom('600', '755', '444', '666')),
  step((n, mode) => `pick d ${n} 1; chmod ${mode} "$p"`, number, fc.constantFrom('700', '555', '1777')),
]
const ANY_STEPS = [
  ...SAFE_STEPS,
  step((n) => `pick f ${n} 1; echo more >> "$p"`, number),
  // The same size, and then the same time.
  step((n) => `pick f ${n} 1; t=$(stat -c %y "$p"); printf Z | dd of="$p" conv=notrunc; touch -d "$t" "$p"`, number),
  step((n, m, to) => `pick d ${n} 1; place ${m} ${to}; mv -T "$p" "$q"`, number, number, name),
  step((n, m, to) => `pick f,l ${n} 1; place ${m} ${to}; mv -fT "$p" "$q"`, number, number, name),
  step((n) => `pick f,d,l ${n} 1; rm -rf "$p"`, number),
  step((n) => `pick d ${n} 1; rm -rf "$p"; echo file > "$p"`, number),
  step((n) => `pick f,l ${n} 1; rm -f "$p"; mkdir "$p"; echo in > "$p/b"`, number),
  step((n) => `pick d ${n} 1; rm -rf "$p"; ln -sT /usr/share "$p"`, number),
  step((n, to) => `place ${n} ${to}; mkfifo "$q"`, number, name),
  step((n) => `pick f,d ${n} 1; chmod 0 "$p"`, number),
]
const script = (steps, minLength) =>
  fc
    .array(fc.oneof(...steps), { minLength, maxLength: 2 * minLength })
    .map((lines) => `{\n${lines.join('\n')}\n} 2>/dev/null`)

/** Times count to the microsecond, and an inode stands for the first path that has it. */
function parse(listing: string) {
  const fields = Buffer.from(listing, 'base64').toString('latin1').split('\0')
  const rows = Array.from({ length: Math.floor(fields.length / 7) }, (_, row) =>
    fields.slice(row * 7, row * 7 + 7),
  ).sort()
  return rows.map(([path, type, mode, time, target, inode, sum]) => {
    const first = rows.find((row) => row[5] === inode)[0]
    return { path, type, mode, time: time.replace(/(\.\d{6})\d*/, '$1'), target, first, sum }
  })
}

const asGitSeesIt = (rows) =>
  rows
    .filter(({ type }) => 'fl'.includes(type))
    .map(({ path, type, mode, target, sum }) => [path, type, Number.parseInt(mode, 8) & 0o100, target, sum])

/** Root gets overlays in a sandbox. Without its privileges it gets copies, and a closed file is as hard for it as for anyone. */
const IS_ROOT = process.getuid() === 0
const WAYS = [...MODES.map((mode) => [mode, 'on copies']), ...(IS_ROOT ? [[SANDBOX, 'on overlays']] : [])]

test.for(WAYS)(
  '%s, %s: agents find the tree as it was written, and verifiers as it was left',
  { timeout: 600_000 },
  async ([isolation, way], { skip }) => {
    skipWithout(isolation, skip)
    needs(skip, 'git', 'setpriv')
    const asOwner =
      IS_ROOT && way === 'on copies'
        ? ['setpriv', '--bounding-set', '-dac_override,-dac_read_search,-sys_admin']
        : ['env']
    const project = createProject()
    const run = (...command: string[]) =>
      execa(asOwner[0], [...asOwner.slice(1), ...command], { cwd: project.root, reject: false })
    const shell = async (folder: string, text: string) =>
      (await run('bash', '-c', `${TOOLS}cd ${folder} || exit; ${text}`)).stdout
    const aec = (...flags: string[]) =>
      run(process.execPath, `${repository}/dist/src/cli/main.js`, 'run', '--concurrency', '2', ...flags)

    const cases = fc.sample(fc.tuple(script(SAFE_STEPS, 12), script(ANY_STEPS, 6), script(ANY_STEPS, 4)), {
      seed: Number(AEC_TEST_SEED),
      numRuns: Number(AEC_TEST_TREES),
    })
    const written = []
    for (const [index, [build, edits, damage]] of cases.entries()) {
      project.write({
        [`tasks/${index}/task.toml`]: '',
        [`tasks/${index}/instruction.md`]: `${TOOLS}list; ${edits}; list`,
        // A 0 with this exit status is scored again, on work that the first run has spoilt.
        [`tasks/${index}/tests/test.sh`]: `${TOOLS}list; ${damage}; echo 0 > /logs/verifier/reward.txt; exit 1`,
      })
      mkdirSync(project.path(`tasks/${index}/environment`))
      // With so many files, a used copy is cleaned for the next trial. With few, a new one is made.
      const padding = index % 4 > 0 ? 'mkdir pad; (cd pad; seq 70 | xargs mkdir)' : ':'
      written.push(parse(await shell(`tasks/${index}/environment`, `${padding}; ${build}; list`)))
    }
    const agents = { a: { harness: 'command', command: ['bash', '-c', 'eval "$(cat)"'] } }
    project.write({
      'suites/s.yaml': { tasks: [{ path: '../tasks', check: false }], isolation, repetitions: 2, retries: 0, agents },
    })
    const { stderr, exitCode } = await aec()
    expect(exitCode, stderr).not.toBe(2)
    const records = project.records()
    expect(records, stderr).toHaveLength(2 * cases.length)
    const left = new Map()
    for (const record of records) {
      const id = record.trial_id
      expect(record.evaluation, id).toMatchObject({ invalid_reason: null, reward: 0 })
      const [found, after] = project.trialFile(record, 'logs/stdout.log').split('\n').map(parse)
      left.set(id, after)
      expect(found, `${id} as the agent found it`).toEqual(written[Number(record.task.id)])
      for (const log of ['verifier-1', 'verifier'])
        expect(parse(project.trialFile(record, `logs/${log}/stdout.log`)), `${id} for ${log}`).toEqual(after)

      const diff = project.path(`.aec/runs/latest/trials/${id}/changes.diff`)
      if (
        record.repetition > 1 ||
        readFileSync(diff).length === 0 ||
        after.some(({ mode, type }) => mode === '0' || type === 'p')
      )
        continue
      // As in a checkout, which has no empty folder.
      const copy = `applied-${record.task.id}`
      const applied = await run(
        'bash',
        '-c',
        `cp -a tasks/${record.task.id}/environment ${copy}; chmod -R u+w ${copy}; cd ${copy}; find . -mindepth 1 -type d -empty -delete; git apply ${diff}`,
      )
      expect(applied.exitCode, `${id}: ${applied.stderr}`).toBe(0)
      expect(asGitSeesIt(parse(await shell(copy, 'list'))), `${id} from its diff`).toEqual(asGitSeesIt(after))
    }

    for (const index of cases.keys())
      project.write({ [`tasks/${index}/tests/test.sh`]: `${TOOLS}list; echo 1 > /logs/verifier/reward.txt` })
    await aec('--resume')
    for (const [index, record] of project.records().entries()) {
      expect([record.evaluation.reward, record.timing.started_at], record.trial_id).toEqual([
        1,
        records[index].timing.started_at,
      ])
      expect(parse(project.trialFile(record, 'logs/verifier/stdout.log')), `${record.trial_id} rebuilt`).toEqual(
        left.get(record.trial_id),
      )
    }
  },
)
