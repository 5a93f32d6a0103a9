import type { NetworkPolicy, Phases, TaskToml } from '../../contracts/task-toml.ts'
import { ConfigError } from '../../input/errors.ts'

const CHOICE =
  'a task here runs in an image and expects the internet, as Harbor\'s do by default. Set "internet: true" to let it reach every public address: its agent can then download, look up and send anything. Or set "internet: false" to allow only the hosts under "network": a verifier that downloads its tools then needs them listed in "verifier.network". "aec check" and "aec run-local" take --internet or --no-internet'

/**
 * A task as the suite's `internet` leaves it: each `network` is then what that phase gets, for `Policy.internet`.
 * Nobody gets the internet unasked, but an image that expects it would fail unexplained, so there the suite has to choose.
 */
export function withInternet(toml: TaskToml, internet: boolean | undefined, kind: 'host' | 'image'): TaskToml {
  if (internet) return toml
  const policies = [toml, ...toml.steps].flatMap(({ agent, verifier }) => [agent, verifier, verifier.separate ?? []])
  const isPublic = [toml.environment, ...policies.flat()].some(({ network }) => network.includes('*'))
  if (internet === undefined && kind === 'image' && isPublic) throw new ConfigError(CHOICE)
  const closed = <Part extends { network: NetworkPolicy }>(part: Part): Part => ({ ...part, network: [] })
  const phases = <Part extends Phases>(part: Part): Part => ({
    ...part,
    agent: closed(part.agent),
    verifier: { ...closed(part.verifier), separate: part.verifier.separate && closed(part.verifier.separate) },
  })
  return { ...phases(toml), environment: closed(toml.environment), steps: toml.steps.map(phases) }
}

/** `web` is true if the agent may reach less than the whole internet. */
export type Bans = Record<'agent' | 'verifier' | 'services' | 'web', boolean>

/** For a task as it is declared. A ban in any step counts. */
export function bansOf(toml: TaskToml): Bans {
  const turns = toml.steps.length > 0 ? toml.steps : [toml]
  const bans = (phase: 'agent' | 'verifier'): boolean => turns.some((turn) => turn[phase].network.length === 0)
  return {
    agent: bans('agent'),
    verifier: bans('verifier'),
    services: toml.environment.network.length === 0,
    web: turns.some(({ agent }) => !agent.network.includes('*')),
  }
}
