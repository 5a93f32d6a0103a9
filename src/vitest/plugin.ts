import { resolve } from 'node:path'
import { parseArgs } from 'node:util'
import type { Plugin, ViteUserConfig } from 'vitest/config'
import type { VitestPluginContext } from 'vitest/node'
import { isTrialEvidence } from '../evidence/recognise-run.ts'
import { keepTestFiles } from './internals.ts'

/** Adds the project `aec`, but only when `--project aec` names it: no other Vitest command can spend money. */
export function aec(): Plugin {
  return {
    name: 'vitest-aec',
    configureVitest: hideEvidence,
    config: {
      order: 'pre',
      async handler(config: ViteUserConfig) {
        const test = config.test ?? {}
        // Vitest calls that hook only on a project's own plugins.
        for (const project of test.projects ?? [])
          if (typeof project === 'object' && !(project instanceof Promise))
            project.plugins = [
              ...(project.plugins ?? []),
              { name: 'vitest-aec:evidence', configureVitest: hideEvidence },
            ]
        const named = namedProjects(test as { project?: string | string[] })
        if (!named.includes('aec')) return
        const { aecProject } = await import('./project.ts')
        const own = named.length > 1 ? [{ extends: true as const, test: { name: test.name ?? 'unit' } }] : []
        const project = await aecProject(resolve(test.root ?? config.root ?? '.'))
        config.test = { ...test, projects: [...(test.projects ?? own), project] }
        return { server: { watch: { ignored: ['**/.aec/**'] } } }
      },
    },
  }
}

/** An agent may leave a `*.test.js` in its output, which the user's next `npm test` would run outside the sandbox. */
function hideEvidence({ project }: VitestPluginContext): void {
  keepTestFiles(project, (file) => !isTrialEvidence(file))
}

function namedProjects(test: { project?: string | string[] }): string[] {
  const { values } = parseArgs({ options: { project: { type: 'string', multiple: true } }, strict: false })
  return [values.project ?? test.project ?? []].flat().map(String)
}
