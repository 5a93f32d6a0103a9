import type { Source } from './environment.ts'

/** How to get an image. */
export type Recipe = {
  /** The same in every checkout. It is part of a task's digest. */
  digest: string
  /** Names the entry of the cache. It also covers what differs between checkouts: modes and line ends. */
  key: string
  /** What people know it by: the image's name, or the path of the Dockerfile. */
  label: string
  seconds: number
} & (
  | { name: string }
  | {
      /** `Dockerfile` and the folder `context`, as the plan read them, without what treatments name. */
      files: Source
      args: Record<string, string>
      target: string | null
    }
)

/** An image in the cache. */
export interface Image {
  /** The engine's id of it, as `sha256:…`. */
  digest: string
  /** The host folder that holds its files, with their owners under the id map. It never changes. */
  root: string
  env: Record<string, string>
  workdir: string | null
  user: string | null
  entrypoint: string[]
  cmd: string[]
  healthCheck: HealthCheck | null
}

/** A command that succeeds once a container is ready. Times are in seconds. */
export interface HealthCheck {
  command: string[]
  interval: number
  timeout: number
  /** Failures in this time after the start do not count, and are `startInterval` apart. */
  startPeriod: number
  startInterval: number
  retries: number
}

/** One container of a task. A null leaves the matter to its image. */
export interface Service {
  /** The agent works in `main`. */
  name: string
  /** The other names by which it is reached. */
  aliases: string[]
  hostname: string | null
  recipe: Recipe
  /** Values may be `${NAME}` or `${NAME:-default}`, as in `task.toml`. */
  env: Record<string, string>
  entrypoint: string[] | null
  command: string[] | null
  workdir: string | null
  user: string | null
  healthCheck: HealthCheck | 'none' | null
  /** What must hold of other services before it starts. */
  dependsOn: Record<string, 'started' | 'healthy' | 'completed'>
  /** Services share those of the same name. One with `files` starts as a copy of them. */
  volumes: { name: string; at: string; writable: boolean; files?: BoundFiles }[]
}

/** A package's folder, as `files` in the source, or its one file, as `files/file`. */
export interface BoundFiles {
  source: Source
  digest: string
  isFolder: boolean
}
