// Follows each page of the guide as a reader would, in an empty project. The model is scripted.
// A block under a line such as "`suites/a.yaml`:" is a file, an `sh` block is run, and a `text` block must have been printed.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { imageTask } from '../images/packages.ts'
import { needsImages } from '../support/images.ts'
import { needs } from '../support/needs.ts'
import { createProject, type Project, repository } from '../support/project.ts'
import { scriptedModel, textOf } from '../support/scripted-model.ts'
import { gitRepository } from '../workspaces/support.ts'

const GUIDE = `${repository}/docs/guide`
const BLOCK = /(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```/gms
const PROGRAMS = { aec: 'dist/src/cli/main.js', vitest: 'node_modules/vitest/vitest.mjs' }

/** The benchmark's repository and images cannot be fetched here, so one of a single task stands in. */
function withStandIn(text: string, project: Project) {
  const task = imageTask('t', { files: { 'solution/solve.sh': 'echo 42 > /app/out' } })
  const ref = gitRepository(project, 'benchmark').commit('First', task)
  return text.replace(/git: .*/, 'git: ../benchmark').replace(/ref: .*/, `ref: "${ref}"`)
}

test.for(readdirSync(GUIDE))('%s works as it is written', async (page, { skip }) => {
  needs(skip, 'bwrap')
  const isBenchmark = page === 'a-public-benchmark.md'
  const project = createProject()
  mkdirSync(project.path('node_modules/.bin'))
  for (const [name, file] of Object.entries(PROGRAMS))
    symlinkSync(`${repository}/${file}`, project.path('node_modules/.bin', name))
  const { url } = await scriptedModel(({ messages }) => {
    const [, a = 0, b = 0] = /(\d+) \+ (\d+)/.exec(textOf(messages.at(-1))) ?? []
    return { content: `It is ${Number(a) + Number(b)}` }
  })
  const env = {
    ...{ PATH: process.env.PATH, HOME: process.env.HOME, NO_COLOR: '1', AEC_CACHE_DIR: project.path('cache') },
    ...{ OPENAI_API_KEY: 'sk-made-up-key-0123456789', OPENAI_BASE_URL: `${url}/v1`, npm_config_offline: 'true' },
    ...(isBenchmark && (await needsImages(skip))),
  }
  const shell = execa({ cwd: project.root, env, extendEnv: false, all: true, reject: false, stdin: 'ignore' })
  const blocks = [...readFileSync(`${GUIDE}/${page}`, 'utf8').matchAll(BLOCK)]
  let printed = ''
  for (const [, file, language, text] of blocks) {
    if (file) project.write({ [file]: isBenchmark ? withStandIn(text, project) : text })
    else if (language === 'text') expect(printed).toContain(text.trim())
    else if (language === 'sh') {
      const { exitCode, all } = await shell('bash', ['-ec', text])
      expect(exitCode, all).toBe(0)
      printed = all
    }
  }
  expect(project.records().filter(({ evaluation }) => evaluation.valid)).not.toEqual([])
})
