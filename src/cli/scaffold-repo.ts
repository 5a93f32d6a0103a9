// Starts a suite from a repository's own fixes: each commit that changed both code and tests is a task.
import { existsSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { execaSync } from 'execa'
import { stringify } from 'yaml'
import { plainGit } from '../environments/workspace/git.ts'
import { openPath } from '../environments/workspace/repository.ts'
import { toText } from '../files/byte-paths.ts'
import { isWithin } from '../files/paths.ts'
import { ConfigError } from '../input/errors.ts'
import { plural } from '../text/format.ts'

const MAX_COMMITS = 500
const MAX_TASKS = 10
const TEST = /(^|\/)(tests?|__tests__|spec)\/|[._](test|spec)\.\w+$|(^|\/)test_[^/]+$/
const NO_CODE = /\.(md|rst|txt|lock|json|ya?ml|toml)$|(^|\/)\./
/** Git would check out none of these, and a hostile repository could name one. */
const UNSAFE = /(^|\/)(\.\.?|\.git)(\/|$)|^\//i
const CHANGE = /:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0/g
const [SUITE, ROWS, HIDDEN] = ['suites/bugs.yaml', 'data/bugs.jsonl', 'hidden']

interface Fix {
  id: string
  /** The commit before it. */
  commit: string
  problem: string
  /** Object ids by path. */
  tests: Map<string, string>
}

interface Tools {
  setup?: string
  network?: string[]
  command: string
}

/** The files of a suite on the repository at `path`, and what to do with them. */
export async function filesForRepository(
  path: string,
): Promise<{ files: Record<string, string | Buffer>; next: string[] }> {
  const taken = [SUITE, ROWS].find(existsSync)
  if (taken) throw new ConfigError(`${taken} exists already. Move it, or start in another folder.`)
  const { gitDir, resolve: commitOf } = await openPath(resolve(path), path)
  const head = await commitOf('HEAD')
  if (!head) throw new ConfigError(`${path} has no commit yet`)
  const git = (...args: string[]): string => plainGit(gitDir, args)
  const fixes = findFixes(git, head)
  const blank = { id: 'first', commit: head, problem: 'Describe the bug here.', tests: new Map<string, string>() }
  const rows = fixes.length > 0 ? fixes : [blank]
  const tests = fixes.flatMap(({ id, tests }) =>
    [...tests].map(([name, blob]) => [
      join(HIDDEN, id, toText(name)),
      Buffer.from(git('cat-file', 'blob', blob), 'latin1'),
    ]),
  )
  const tools = toolsFor(git('ls-tree', '-z', '--name-only', head).split('\0'))
  return {
    files: {
      [SUITE]: suiteText(relative('suites', path) || '.', tools),
      [ROWS]: rows.map(({ id, commit, problem }) => `${JSON.stringify({ id, commit, problem })}\n`).join(''),
      ...(fixes.length > 0 ? Object.fromEntries(tests) : { [join(HIDDEN, blank.id, '.gitkeep')]: '' }),
    },
    next: [
      fixes.length > 0
        ? `${plural(fixes.length, 'commit')} changed both code and tests. In ${ROWS}, reword each message as a bug report, since it may give the fix away.`
        : `No recent commit changed both code and tests. Describe a bug in ${ROWS}, and put its tests into ${HIDDEN}/${blank.id}/.`,
      ...(isWithin(process.cwd(), resolve(path)) ? [`Keep ${HIDDEN}/ out of the repository's own test runs.`] : []),
      ...(tools.network
        ? ['If the set-up needs another host, its error names it. Add that to "workspace.network".']
        : []),
      `Check the commands in ${SUITE}, which are guesses. With no agent at work, every task should score 0: npx aec run ${SUITE}`,
    ],
  }
}

function findFixes(git: (...args: string[]) => string, head: string): Fix[] {
  const fixes: Fix[] = []
  const lines = git('rev-list', '--parents', '--no-merges', `--max-count=${MAX_COMMITS}`, head).trim().split('\n')
  for (const [fix = '', commit] of lines.map((line) => line.split(' '))) {
    if (!commit || fixes.length === MAX_TASKS) continue
    const listing = git('diff-tree', '-r', '-z', '--diff-filter=AM', commit, fix)
    const changes = [...listing.matchAll(CHANGE)].map(([, mode = '', blob = '', path = '']) => ({ mode, blob, path }))
    const tests = changes.filter(({ mode, path }) => mode.startsWith('100') && TEST.test(path) && !UNSAFE.test(path))
    if (tests.length === 0 || !changes.some(({ path }) => !TEST.test(path) && !NO_CODE.test(path))) continue
    const problem = toText(git('show', '--no-patch', '--format=%B', fix)).trim() || 'Describe the bug here.'
    fixes.push({ id: fix.slice(0, 10), commit, problem, tests: new Map(tests.map(({ path, blob }) => [path, blob])) })
  }
  return fixes
}

/** A first guess, from the names at the top of the repository. */
function toolsFor(names: string[]): Tools {
  if (names.includes('package.json')) {
    // A set-up has none of the user's own settings.
    const registry = new URL(execaSync('npm', ['config', 'get', 'registry'], { cwd: '/' }).stdout)
    const install = names.includes('package-lock.json') ? 'ci' : 'install'
    const setup = `npm ${install} --no-audit --registry=${registry.origin}${registry.pathname}`
    return { setup, network: [registry.host], command: 'npm test' }
  }
  if (!names.includes('pyproject.toml') && !names.includes('setup.py')) return { command: 'make test' }
  const index = pipIndex()
  const from = index ? ` --index-url ${index.origin}${index.pathname}` : ''
  const setup = `python3 -m venv .venv && .venv/bin/pip install${from} --editable . pytest`
  return { setup, network: index ? [index.host] : [], command: '.venv/bin/pytest' }
}

/** Only pip's help gives the index that is in force, whether that is its default or the user's own. */
function pipIndex(): URL | null {
  const help = execaSync('python3', ['-m', 'pip', 'install', '--help'], {
    cwd: '/',
    env: { COLUMNS: '1000' },
    reject: false,
  })
  return URL.parse(/--index-url .*?\(default (\S+)\)/.exec(help.stdout ?? '')?.[1] ?? '')
}

function suiteText(repo: string, { command, ...install }: Tools): string {
  const entry = {
    dataset: `../${ROWS}`,
    id: '{{id}}',
    instruction: 'Make this change in the repository: {{problem}}',
    workspace: { repo, ref: '{{commit}}', ...install },
    scorers: { tests: { command, files: `../${HIDDEN}/{{id}}` } },
  }
  return `# yaml-language-server: $schema=../node_modules/vitest-aec/dist/suite.schema.json
${stringify({ tasks: [entry] }, { lineWidth: 0 })}agents:
  # It does nothing, and so shows that the hidden tests fail without a fix. For a real agent, set the provider's key and add:
  #   mine: { harness: rlm, model: anthropic/claude-opus-5 }
  nothing: { harness: noop }
limits: { time: 15m }
`
}
