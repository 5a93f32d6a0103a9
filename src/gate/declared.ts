import { relative } from 'node:path'
import type { Declaration } from '../config/declaration.ts'
import type { GateSource } from '../contracts/gate.ts'
import { absolute } from '../files/absolute.ts'

export function baselineFileOf({ config, folderOf }: Declaration): string | null {
  return config.gate?.baseline ? absolute(folderOf('gate'), config.gate.baseline) : null
}

/** Where a baseline's recording is written. */
export function recordingFileOf(baselineFile: string): string {
  return `${baselineFile.replace(/\.json$/, '')}.recording`
}

/** A suite's gate over the default settings, with its baseline still unread. */
export function declaredGate(declaration: Declaration, root: string): GateSource | null {
  if (!declaration.config.gate) return null
  const { margin = 0.1, alpha = 0.05, max_invalid = 0.1, early_stop = true } = declaration.config.gate
  const { on_inconclusive = 'warn', control = null, max_increase } = declaration.config.gate
  const shares = Object.entries(max_increase ?? {}).map(([measure, text]) => [measure, Number.parseFloat(text) / 100])
  const file = baselineFileOf(declaration)
  return {
    settings: {
      margin,
      alpha,
      max_invalid,
      early_stop,
      on_inconclusive,
      ...(shares.length > 0 && { max_increase: Object.fromEntries(shares) }),
    },
    control,
    file: file && relative(root, file),
    baseline: null,
  }
}
