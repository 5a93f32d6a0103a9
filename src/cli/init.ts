import { Argument, type Command, Option } from 'commander'
import { messageOf } from '../input/errors.ts'
import { withExamples } from './options.ts'
import { print } from './output.ts'

interface Flags {
  json?: boolean
  repo?: string
  dataset?: string
}

export function addInit(program: Command): void {
  const command = program
    .command('init')
    .description('write a project that runs with no key, or one more task or world; overwrites nothing')
    .addArgument(new Argument('[kind]').choices(['task', 'world']))
    .argument('[name]', 'such as civil/culvert or tank')
    .addOption(
      new Option('--dataset <file>', 'make a task of each row of a .jsonl, .csv or other data set').conflicts('repo'),
    )
    .option('--repo <path>', "make tasks of a git repository's recent fixes, with their tests hidden")
    .option('--json', 'print the files as JSON')
    .action(async (kind: 'task' | 'world' | undefined, name: string | undefined, { json, repo, dataset }: Flags) => {
      const { scaffoldAround, scaffoldProject, scaffoldTask, scaffoldWorld } = await import('./scaffold.ts')
      if (kind && !name) command.error(`error: give the ${kind} a name`)
      if (kind && (repo ?? dataset)) command.error(`error: ${repo ? '--repo' : '--dataset'} does not go with "${kind}"`)
      const scaffold = { task: scaffoldTask, world: scaffoldWorld, project: scaffoldProject }[kind ?? 'project']
      const own =
        (repo && (await (await import('./scaffold-repo.ts')).filesForRepository(repo))) ||
        (dataset && (await (await import('./scaffold-dataset.ts')).filesForDataSet(dataset)))
      const result = own ? scaffoldAround(own) : scaffold(name ?? '')
      if (!kind && !dataset) result.next.unshift(...(await sandboxAdvice()))
      const { written, kept, next } = result
      const files = [...written.map((file) => `wrote ${file}`), ...kept.map((file) => `kept  ${file}`)]
      print(json, result, [...files, '', ...next].join('\n'))
    })
  withExamples(
    command,
    'aec init',
    'aec init --dataset questions.csv',
    'aec init --repo ../shop',
    'aec init task civil/culvert',
    'aec init world tank',
  )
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
