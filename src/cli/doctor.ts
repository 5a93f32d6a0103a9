import type { Command } from 'commander'
import { withExamples } from './options.ts'
import { print } from './output.ts'

export function addDoctor(program: Command): void {
  const command = program
    .command('doctor')
    .description('check Node, Vitest, the sandbox, images, and each agent and its key; spends nothing')
    .option('--json', 'print the findings as JSON')
    .action(async ({ json }: { json?: boolean }) => {
      const { examine } = await import('./examine.ts')
      const checks = await examine(process.cwd())
      const lines = checks.map(
        ({ status, subject, message }) => `${status.padEnd(8)}${subject}: ${message.replaceAll('\n', '\n        ')}`,
      )
      print(json, { checks }, lines.join('\n'))
      process.exitCode = checks.some(({ status }) => status === 'fault') ? 1 : 0
    })
  withExamples(command, 'aec doctor')
}
