// Each expectation follows Docker's reference for the instruction.
import { symlinkSync, truncateSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { expandWord, splitWords } from '../../src/tasks/docker-words.ts'
import { readPackage } from '../../src/tasks/package.ts'
import { answerTask, createProject, type Files } from '../support/project.ts'

const CONTEXT = ['a.csv', 'b.csv', 'key.py', 'data/d.txt', 'data/sub/s.txt']

function read(dockerfile: string | null, files: Files = {}) {
  const project = createProject(
    answerTask('t', {
      'instruction.md': 'Write /app/out.txt.',
      ...Object.fromEntries(CONTEXT.map((path) => [`environment/${path}`, path])),
      ...(dockerfile !== null && { 'environment/Dockerfile': dockerfile }),
      ...files,
    }),
  )
  const pack = readPackage(project.path('t'))
  const listing = [...pack.staged].map(([path, { executable }]) => path + (executable ? '*' : ''))
  return { ...pack, listing: [...listing, ...pack.emptyFolders.map((path) => `${path}/`)].sort().join(' ') }
}

test.for([
  ['COPY *.csv in', 'in/a.csv in/b.csv'],
  ['COPY data/* in/', 'in/d.txt in/s.txt'],
  ['COPY a.csv in', 'in'],
  ['COPY data/sub in\nCOPY a.csv in', 'in/a.csv in/s.txt'],
  ['RUN mkdir -p -m 755 in out /opt/conda 2>/dev/null\nCOPY a.csv in', 'in/ in/a.csv out/'],
  ['COPY . .\nRUN python key.py && rm key.py; cd data && rm -rf sub *.tmp', 'a.csv b.csv data/d.txt'],
  ['COPY a.csv .\nRUN rm -rf $OUT/* "$(ls)"; echo "a; rm a.csv"; cd $OUT; rm a.csv', 'a.csv'],
  ['COPY . .\nRUN chmod +x *.py data && chmod -R 755 data/sub && rm ./*.csv', 'data/d.txt data/sub/s.txt* key.py*'],
  ['COPY a.csv .\nRUN (cd /src && rm a.csv && make) && pushd /src && rm -rf * && popd', 'a.csv'],
  ['COPY *.csv .\nRUN (cd /src && make); pushd /src; popd; rm b.csv', 'a.csv'],
  ['ARG X=""\nCOPY a.csv .\nRUN rm -rf "$X" # not a.csv', 'a.csv'],
  ['COPY . .\nRUN rm -f *', 'data/d.txt data/sub/s.txt'],
  ['RUN <<EOF\nCOPY key.py .\nEOF\nCOPY --exclude=*.py . .\nCOPY optiona[l] a.csv ./', 'a.csv'],
])('%j stages %s', ([steps, listing]) => {
  expect(read(`FROM x\nWORKDIR /app\n${steps}\n`)).toMatchObject({ listing, missing: [], outside: [] })
})

test('a heredoc is a file, with variables unless its name is quoted', () => {
  const { staged } = read('FROM x\nARG P=80\nWORKDIR /app\nCOPY <<a <<-"b" <<c ./\n"$P" é\n\n# \\$P\na\n\t$P\n\tb\nc\n')
  const texts = [...staged].map(([path, { text }]) => [path, Buffer.from(text, 'latin1').toString()])
  expect(Object.fromEntries(texts)).toEqual({ a: '"80" é\n\n# $P\n', b: '$P\n', c: '' })
})

test("variables have Docker's quoting and scope", () => {
  const { env } = read(
    String.raw`ARG G=global H=hidden
FROM x AS build
ENV P=/build
FROM x
ARG G
ENV A="x y" EARLY=$A
ARG A=loses
ENV B='$A' \
    # a comment
    C=\$A D=@{A:+set} E=/app@{P:+:@{P}} F=@{H-none}$G
ENV I one "$A"`.replaceAll('@', '$'),
  )
  expect(env).toEqual({ A: 'x y', EARLY: '', B: '$A', C: '$A', D: 'set', E: '/app', F: 'noneglobal', I: 'one x y' })
})

test('any words, quoted as for a shell, come back as they were', () => {
  const quote = (word) => `"${word.replace(/["$\\]/g, '\\$&')}"`
  const word = fc.string({ unit: fc.constantFrom(...'a $\'"\\{};&') })
  fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(splitWords(words.map(quote).join(' ')).map((each) => expandWord(each, () => 'no'))).toEqual(words)
    }),
    { seed: 1 },
  )
})

test('what a Dockerfile does not copy stays hidden, wherever it works', () => {
  expect(read('FROM x\nCOPY a.csv /app/\n').listing).toBe('.outside/app/a.csv')
  expect(read('FROM x\nWORKDIR /usr/src/app\nCOPY a.csv .\n')).toMatchObject({
    workdir: '/usr/src/app',
    outside: ['/app', '/usr/src'],
    listing: 'a.csv',
  })
})

test('a file that cannot be staged stops the task only if the instruction names it', () => {
  const dockerfile = 'FROM x\nWORKDIR /app\nCOPY a.csv /usr/share/\n'
  expect(read(dockerfile)).toMatchObject({ missing: [], unbuilt: ['FROM x', 'COPY a.csv /usr/share/a.csv'] })
  expect(read(dockerfile, { 'instruction.md': 'Sum /usr/share/a.csv.' }).missing).toEqual([
    expect.stringContaining('names /usr/share/a.csv'),
  ])
})

test('task.toml may give the image, the workdir and variables', () => {
  const toml = '[environment]\ndocker_image = "x:1"\nworkdir = "/srv/job"\nenv = { A = "1" }\n'
  expect(read(null, { 'task.toml': toml })).toMatchObject({
    workdir: '/srv/job',
    outside: ['/app'],
    unbuilt: ['FROM x:1'],
    agentEnv: { A: '1' },
    verifierEnv: { A: '1' },
  })
})

test('an environment past the limit is refused unread, and what .dockerignore hides is never looked at', () => {
  const project = createProject(answerTask('t', { 'environment/.venv/big': 'x' }))
  truncateSync(project.path('t/environment/.venv/big'), 5 * 1024 ** 3)
  expect(() => readPackage(project.path('t'))).toThrow('environment: holds over 200000 files or 4 GiB')
  symlinkSync('nowhere', project.path('t/environment/.venv/python'))
  project.write({ 't/environment/.dockerignore': '.venv' })
  expect([...readPackage(project.path('t')).staged.keys()].join()).not.toContain('.venv')
})
