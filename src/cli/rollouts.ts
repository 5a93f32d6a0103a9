import { resolve } from 'node:path'
import type { Command } from 'commander'
import { withExamples } from './options.ts'

export function addRollouts(program: Command): void {
  const command = program
    .command('rollouts')
    .description('run trials as a trainer asks for them, in lines of JSON; a package of "export prime-lab" starts it')
    .argument('<file>', "the suite's file")
    .option('--name <suite>', 'the suite, if the file has several')
    .option('--hide <path>', 'a further file or folder that no agent may read')
    .action(async (file: string, { name, hide }: { name?: string; hide?: string }) => {
      const { loadProject } = await import('../config/project.ts')
      const { planForTraining } = await import('../run/prime-lab/plan.ts')
      const { serveRollouts } = await import('../run/prime-lab/rollouts.ts')
      const suite = await planForTraining(await loadProject(process.cwd()), [{ file: resolve(file), name }], false)
      if (hide) suite.hidden.push(resolve(hide))
      await serveRollouts(suite, process.stdin, process.stdout)
    })
  withExamples(command, 'aec rollouts suites/questions.yaml')
}
