import { existsSync, realpathSync } from 'node:fs'
import type { Grants } from '../contracts/plan.ts'
import { isInSecret } from '../environments/view/secrets.ts'
import { absolute } from '../files/absolute.ts'
import { look, trace } from '../files/paths.ts'
import type { KeyPath } from '../input/validate.ts'
import type { SuitePlanning } from './planning.ts'

/** Redacting anything shorter would wreck the evidence. */
const MIN_SECRET_LENGTH = 4
const ENDLESS = /^\/(proc|sys)?$/

/** Checks the mounts and secrets of an agent or of the verifier. */
export function planGrants(declared: Partial<Grants>, path: KeyPath, folder: string, planning: SuitePlanning): Grants {
  const { network = [], secrets = [] } = declared
  const mounts = (declared.mounts ?? []).flatMap((mount, index) => {
    const resolved = absolute(folder, mount)
    if (!existsSync(resolved)) {
      planning.fault([...path, 'mounts', index], `the mount "${mount}" does not exist (looked at ${resolved})`)
      return []
    }
    if (ENDLESS.test(realpathSync(resolved))) {
      planning.fault(
        [...path, 'mounts', index],
        `"${mount}" cannot be a mount, since all of a mount is read for its digest. Name the folders that are needed.`,
      )
      return []
    }
    planning.dependencies.add(resolved)
    return [resolved]
  })
  secrets.forEach((name, index) => {
    const value = process.env[name]
    const at = [...path, 'secrets', index]
    if (!value && !planning.shared.needsSecrets) return
    if (!value) planning.fault(at, `the secret ${name} is not set. Set it in the environment or in .env.`)
    else if (value.length < MIN_SECRET_LENGTH)
      planning.fault(at, `${name} is too short to redact. If it is no secret, put it in "env".`)
    else planning.secretValues.add(value)
  })
  return { mounts, network, secrets }
}

/** The real path of an agent's declared `root`. Null without one, or if it is at fault. */
export function planRoot(
  declared: string | undefined,
  path: KeyPath,
  folder: string,
  planning: SuitePlanning,
): string | null {
  if (declared === undefined) return null
  const { real } = trace(absolute(folder, declared))
  const fault = faultInRoot(real)
  if (fault) planning.fault(path, `the root "${declared}" ${fault}`)
  return fault ? null : real
}

function faultInRoot(root: string): string | null {
  if (!look(root)?.isDirectory()) return `is not a folder (looked at ${root})`
  if (ENDLESS.test(root)) return "cannot be read whole for the agent's digest. Name the agent's own folder."
  return isInSecret(root) ? "lies in a task package, a run or a repository's history, which no agent may read" : null
}
