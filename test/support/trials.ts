import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import { answerTask, createProject, type Files, repository, SAME_USER, shellAgent } from './project.ts'

/** Runs one shell agent for each script on the answer task, through the real command. */
export async function runScripts(
  scripts: Record<string, string>,
  { task = {} as Files, files = {} as Files, suite = {}, agent = {}, env = {} } = {},
) {
  const agents = Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, shellAgent(script, agent)]))
  const project = createProject({
    ...answerTask('tasks/answer', task),
    ...files,
    'suites/s.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      retries: 0,
      answer_file: 'output.md',
      agents,
      ...suite,
    },
  })
  const result = await project.aec(['run'], env)
  if (result.exitCode === 2) throw new Error(result.stderr)
  const records = Object.fromEntries(project.records().map((record) => [record.agent.name, record]))
  const rewards = Object.fromEntries(Object.entries(records).map(([name, { evaluation }]) => [name, evaluation.reward]))
  return { project, result, records, rewards }
}

/** A line of shell that makes one call through the gateway, and succeeds if it is answered. */
export function callModel(body = {}): string {
  return `bash "${repository}/test/support/call-model.sh" '${JSON.stringify({ model: 'gpt-5.5', ...body })}'`
}

/** A server on loopback that counts its requests. */
export async function countingServer() {
  const requests: string[] = []
  const server = createServer((request, response) => {
    requests.push(request.url ?? '')
    response.end('42')
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return { requests, port: (server.address() as AddressInfo).port }
}
