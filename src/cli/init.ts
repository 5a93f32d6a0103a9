import { Argument, type Command } from 'commander'
import { messageOf } from '../input/errors.ts'
import { withExamples } from './options.ts'
import { print } from './output.ts'

interface Flags {
  json?: boolean
  repo?: string
}

export function addInit(program: Command): void {
  const command = program
    .command('init')
    .description('write a project that runs with no key, or one more task or world; overwrites nothing')
    .addArgument(new Argument('[kind]').choices(['task', 'world']))
    .argument('[name]', 'such as civil/culvert or tank')
    .option('--repo <path>', "make tasks of a git repository's recent fixes, with their tests hidden")
    .option('--json', 'print the files as JSON')
    .action(async (kind: 'task' | 'world' | undefined, name: string | undefined, { json, repo }: Flags) => {
      const { scaffoldAround, scaffoldProject, scaffoldTask, scaffoldWorld } = await import('./scaffold.ts')
      if (kind && !name) command.error(`error: give the ${kind} a name`)
      if (kind && repo) command.error(`error: --repo does not go with "${kind}"`)
      const scaffold = { task: scaffoldTask, world: scaffoldWorld, project: scaffoldProject }[kind ?? 'project']
      const result = repo
        ? scaffoldAround(await (await import('./scaffold-repo.ts')).filesForRepository(repo))
        : scaffold(name ?? '')
      if (!kind) result.next.unshift(...(await sandboxAdvice()))
      const { written, kept, next } = result
      const files = [...written.map((file) => `wrote ${file}`), ...kept.map((file) => `kept  ${file}`)]
      print(json, result, [...files, '', ...next].join('\n'))
    })
  withExamples(command, 'aec init', 'aec init --repo ../shop', 'aec init task civil/culvert', 'aec init world tank')
}

/** What to do first on a machine where the example suite cannot run. Empty if a sandbox works. */
async function sandboxAdvice(): Promise<string[]> {
  const { chooseIsolation } = await import('../environments/index.ts')
  try {
    await chooseIsolation(['sandbox'])
    return []
  } catch (error) {
    return [
      'The suite runs agents only in a sandbox, and this machine has none yet:',
      ...messageOf(error)
        .split('\n')
        .map((line) => `  ${line}`),
      'Meanwhile, this tries the task and starts no model: npx aec check tasks --isolation development_same_user',
      '',
    ]
  }
}
