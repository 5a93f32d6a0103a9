import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Bind } from '../../contracts/isolation.ts'
import type { Scene, TaskContext } from '../../contracts/task.ts'
import { ownPath } from '../../input/own-package.ts'
import { PROTOCOL } from '../../worlds/endpoint/protocol.ts'
import type { Play } from '../../worlds/play.ts'
import { worldSkill } from '../../worlds/skill.ts'

const HOW_TO_ACT = `You act on this world only through its actor endpoint, which the aec-world skill explains. Use \
whichever client suits you: the command \`aec-world\`, the Python module \`aec_world\`, or the tools of the MCP server \
\`world\`. Begin by asking for the capabilities and an observation.`

/** All that an agent is given for one session: the prompt, a workspace, the clients and the way to the endpoint. */
export function stageScene(
  play: Play,
  number: number,
  socket: string,
  token: string,
  { environment }: TaskContext,
): Scene {
  const seen = (bind: Bind): string => environment.pathOf(bind)
  const folder = dirname(socket)
  if (play.world.freshWorkspace && number > 1) environment.clearWorkspace()
  const clients = { host: ownPath('assets/clients'), at: '/aec-world/clients' }
  const bin = { host: join(folder, 'bin'), at: '/aec-world/bin' }
  const endpoint = { host: socket, at: '/aec-world/actor.sock' }
  mkdirSync(bin.host, { recursive: true })
  // It names our own Node, so the command needs none on the agent's PATH and never shadows the agent's.
  const launcher = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(`${seen(clients)}/command.cjs`)} "$@"\n`
  writeFileSync(join(bin.host, 'aec-world'), launcher, { mode: 0o755 })

  const env = {
    AEC_BENCH_WORLD_ACTOR_SOCKET: seen(endpoint),
    AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN: token,
    AEC_BENCH_WORLD_ACTOR_PROTOCOL: PROTOCOL,
  }
  return {
    instruction: [play.instruction.trim(), HOW_TO_ACT, ...laterSessionNote(play, number)].join('\n\n'),
    workspace: environment.workspace,
    interactive: true,
    skills: [worldSkill()],
    binds: [clients, bin, endpoint],
    programs: [process.execPath],
    env: { ...env, PYTHONPATH: `${seen(clients)}/python` },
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
