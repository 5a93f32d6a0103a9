import type { HealthCheck, Image } from '../../../contracts/image.ts'

/** Times are in nanoseconds, and 0 means the default. */
interface DockerHealthCheck {
  Test?: string[]
  Interval?: number
  Timeout?: number
  StartPeriod?: number
  StartInterval?: number
  Retries?: number
}

interface DockerConfig {
  Env?: string[] | null
  WorkingDir?: string
  User?: string
  Entrypoint?: string[] | null
  Cmd?: string[] | null
  Shell?: string[] | null
  Healthcheck?: DockerHealthCheck
}

/** Docker and Podman give a list of the first kind. Podman has the health check beside the rest. */
type Inspection =
  | [{ Id: string; Size?: number; Config?: DockerConfig; Healthcheck?: DockerHealthCheck }]
  | { FromImageID: string; Docker: { config?: DockerConfig } }

export type ImageSettings = Omit<Image, 'root'>

/** Reads what an engine says of an image. Not every engine gives the size of its files. */
export function readInspection(json: string): { settings: ImageSettings; bytes: number | null } {
  const inspection: Inspection = JSON.parse(json)
  if (!Array.isArray(inspection))
    return { settings: settingsOf(inspection.FromImageID, inspection.Docker.config ?? {}), bytes: null }
  const [{ Id, Size, Config, Healthcheck }] = inspection
  return { settings: settingsOf(Id, { Healthcheck, ...Config }), bytes: Size ?? null }
}

function settingsOf(id: string, config: DockerConfig): ImageSettings {
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/.exec(id)?.[1]
  if (!hex) throw new Error(`the engine gave "${id}" as the image's id`)
  const pairs = (config.Env ?? []).map((pair) => /^([^=]+)=(.*)$/s.exec(pair)?.slice(1))
  return {
    digest: `sha256:${hex}`,
    env: Object.fromEntries(pairs.filter((pair) => pair !== undefined)),
    workdir: config.WorkingDir || null,
    user: config.User || null,
    entrypoint: config.Entrypoint ?? [],
    cmd: config.Cmd ?? [],
    healthCheck: healthCheckOf(config),
  }
}

/** The defaults are Docker's. */
function healthCheckOf({ Healthcheck: check = {}, Shell }: DockerConfig): HealthCheck | null {
  const [kind, ...words] = check.Test ?? []
  if (kind !== 'CMD' && kind !== 'CMD-SHELL') return null
  const seconds = (nanoseconds: number | undefined, usual: number): number => (nanoseconds ? nanoseconds / 1e9 : usual)
  return {
    command: kind === 'CMD' ? words : [...(Shell ?? ['/bin/sh', '-c']), words.join(' ')],
    interval: seconds(check.Interval, 30),
    timeout: seconds(check.Timeout, 30),
    startPeriod: seconds(check.StartPeriod, 0),
    startInterval: seconds(check.StartInterval, 5),
    retries: check.Retries || 3,
  }
}
