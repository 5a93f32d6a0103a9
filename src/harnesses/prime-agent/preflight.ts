import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Installation } from '../../contracts/harness.ts'
import type { AgentSettings } from '../../contracts/plan.ts'
import { ConfigError } from '../../input/errors.ts'
import { asObject } from '../../input/json.ts'
import { findPackage } from '../program.ts'
import { withCandidate } from '../refinement/index.ts'
import { canImport, findKernel } from './kernel.ts'
import { neededSkills } from './launch.ts'
import { probe } from './probe.ts'

/** Finds Prime's version, skills and kernel. A program that only acts like Prime needs none of them. */
export async function inspectPrime(agent: AgentSettings, program: Installation): Promise<Installation> {
  if (agent.thinking && agent.options.thinking)
    throw new ConfigError('"thinking" is in "options" too. Keep one of the two.')
  const found = withCandidate(agent, program)
  const prime = findPackage(found.programs, ({ piConfig }) => asObject(piConfig).name === 'prime-agent')?.folder ?? null
  if (prime && !agent.model) throw new ConfigError('the harness "prime-agent" needs a "model"')
  const runtime = (prime && [join(prime, 'dist/prime-agent-runtime/src')].find(existsSync)) ?? null
  const [answer, kernel] = await Promise.all([
    probe([...found.command, '--version'], agent.env),
    findKernel(agent, prime !== null, runtime),
  ])
  if (prime && !answer.ok) throw new ConfigError(`Prime Agent does not start: ${answer.output}`)
  const near = found.programs.map((file) => dirname(realpathSync(file))).flatMap((folder) => [folder, dirname(folder)])
  const homes = prime ? [prime, join(prime, 'dist')] : near
  const version = /^(?:prime-agent )?v?(\d+\.\d+\.\d+\S*)$/m.exec(answer.output)?.[1] ?? null
  // Before 0.8.0, Prime drops the MCP servers that it is offered. Since then, its kernel calls them.
  const takesMcp = !/^0\.[0-7]\./.test(version ?? '') && (!kernel || (await canImport(kernel, 'mcp', agent)))
  return {
    ...found,
    version,
    programs: kernel ? [...found.programs, kernel] : found.programs,
    skills: skillsIn(homes.map((folder) => join(folder, 'skills'))),
    neededSkills: neededSkills(agent).map((name) => `prime:${name}`),
    details: { ...found.details, kernel, runtime, takesMcp },
  }
}

/** The skills in the first of these folders that has any, by the name that a treatment uses. */
function skillsIn(folders: string[]): Record<string, string> {
  const folder = folders.find((candidate) => existsSync(join(candidate, 'agent-message', 'SKILL.md')))
  if (!folder) return {}
  const names = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'SKILL.md')))
  return Object.fromEntries(names.map((name) => [`prime:${name}`, join(folder, name)]))
}
