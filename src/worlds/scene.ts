import { mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Bind } from '../contracts/isolation.ts'
import type { Skill } from '../contracts/plan.ts'
import type { Scene } from '../contracts/task.ts'
import { readSkill } from '../evidence/skill.ts'
import { ownPath } from '../input/own-package.ts'
import { PROTOCOL } from './endpoint/protocol.ts'
import type { Play } from './play.ts'

const HOW_TO_ACT = `You act on this world only through its actor endpoint, which the aec-world skill explains. Use \
whichever client suits you: the command \`aec-world\`, the Python module \`aec_world\`, or the tools of the MCP server \
\`world\`. Begin by asking for the capabilities and an observation.`

let skill: Skill | undefined

/** The one skill that every session gets. It says nothing of any task. */
export function worldSkill(): Skill {
  skill ??= readSkill(ownPath('assets/skills/aec-world'))
  return skill
}

/** All that an agent is given for one session: the prompt, a workspace, the clients and the way to the endpoint. */
export function stageScene(play: Play, number: number, socket: string, token: string, context: Context): Scene {
  const seen = (bind: Bind): string => (context.trial.suite.isolation.mapsPaths ? bind.at : null) ?? bind.host
  const folder = dirname(socket)
  const workspace = {
    host: join(folder, play.world.freshWorkspace ? `workspace-${number}` : 'workspace'),
    at: '/workspace',
    writable: true,
  }
  const clients = { host: ownPath('assets/clients'), at: '/aec-world/clients' }
  const bin = { host: join(folder, 'bin'), at: '/aec-world/bin' }
  const endpoint = { host: socket, at: '/aec-world/actor.sock' }
  for (const { host } of [workspace, bin]) mkdirSync(host, { recursive: true })
  // It names our own Node, so the command needs none on the agent's PATH and never shadows the agent's.
  const launcher = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(`${seen(clients)}/command.cjs`)} "$@"\n`
  writeFileSync(join(bin.host, 'aec-world'), launcher, { mode: 0o755 })

  const env = {
    AEC_BENCH_WORLD_ACTOR_SOCKET: seen(endpoint),
    AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN: token,
    AEC_BENCH_WORLD_ACTOR_PROTOCOL: PROTOCOL,
  }
  const pythonPath = [context.trial.cell.agent.env.PYTHONPATH, `${seen(clients)}/python`].filter(Boolean)
  return {
    instruction: [play.instruction.trim(), HOW_TO_ACT, ...laterSessionNote(play, number)].join('\n\n'),
    workspace,
    interactive: true,
    skills: [worldSkill()],
    binds: [clients, bin, endpoint],
    programs: [process.execPath],
    env: { ...env, PYTHONPATH: pythonPath.join(delimiter) },
    path: [seen(bin)],
    mcpServers: [{ name: 'world', command: [process.execPath, `${seen(clients)}/mcp-server.cjs`], env }],
  }
}

function laterSessionNote(play: Play, number: number): string[] {
  if (number === 1) return []
  const files = play.world.freshWorkspace
    ? 'Your workspace is new and empty.'
    : 'The files that earlier sessions left are still in your workspace, so look there for notes.'
  return [`This is session ${number}. ${files} The world has moved on since the last session: observe before you act.`]
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`
}
