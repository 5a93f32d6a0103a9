import { existsSync, realpathSync } from 'node:fs'
import type { Grants } from '../contracts/plan.ts'
import { absolute } from '../files/absolute.ts'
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
