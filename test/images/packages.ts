import { readdirSync, readFileSync } from 'node:fs'
import type { TestContext } from 'vitest'
import { asOrdinaryUser, needsImages, TINY } from '../support/images.ts'
import { createProject, type Files, type Project, shellAgent } from '../support/project.ts'

export const USERS = ['this user', 'an ordinary user']
const CHECK = '[ "$(cat /app/out)" = 42 ]'

/** A package in the tiny image. Its reward is 1 if the shell test `check` passes. */
export function imageTask(name: string, { check = CHECK, dockerfile = '', toml = '', files = {} as Files } = {}) {
  const all = {
    'task.toml': toml,
    'instruction.md': 'Write 42 to /app/out.\n',
    'environment/Dockerfile': `FROM ${TINY}\nWORKDIR /app\n${dockerfile}\n`,
    'tests/test.sh': `#!/bin/bash\nif ${check}\nthen echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`,
    ...files,
  }
  return Object.fromEntries(
    Object.entries(all).flatMap(([path, text]) => (text === null ? [] : [[`tasks/${name}/${path}`, text]])),
  )
}

/** A project whose agents are shell scripts, and the real command as one of `USERS`. */
export async function imageProject(
  skip: TestContext['skip'],
  files: Files,
  scripts: Record<string, string | object>,
  { suite = {}, user = USERS[0] } = {},
) {
  const agents = Object.fromEntries(
    Object.entries(scripts).map(([name, script]) => [name, typeof script === 'string' ? shellAgent(script) : script]),
  )
  const tasks = [{ path: '../tasks', check: false }]
  const project = createProject({ ...files, 'suites/s.yaml': { tasks, internet: false, retries: 0, agents, ...suite } })
  const env = await needsImages(skip)
  const aec =
    user === USERS[0]
      ? (args: string[], more = {}) => project.aec(args, { ...env, ...more })
      : (await asOrdinaryUser(skip, project)).aec
  const run = async (args: string[] = [], more = {}) => {
    const result = await aec(['run', ...args], more)
    if (result.exitCode === 2) throw new Error(result.stderr)
    return resultsOf(project)
  }
  return { project, aec, run }
}

/** By `task/agent`: the records, and each reward or the reason why there is none. */
function resultsOf(project: Project) {
  const records = Object.fromEntries(
    project.records().map((record) => [`${record.task.id}/${record.agent.name}`, record]),
  )
  const rewards = Object.fromEntries(
    Object.entries(records).map(([name, { evaluation }]) => [
      name,
      evaluation.reward ?? evaluation.invalid_reason.message,
    ]),
  )
  return { records, rewards }
}

/** The ids of the processes whose command lines, or whose mounts, hold this text. */
export function processesNaming(text: string) {
  const holds = (pid: string, file: string) => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, 'utf8').includes(text)
    } catch {
      return false
    }
  }
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && (holds(pid, 'cmdline') || holds(pid, 'mountinfo')))
}
