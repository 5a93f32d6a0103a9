import { basename, dirname } from 'node:path'
import type { Entry } from '../../files/walk.ts'
import { asText, parseObject } from '../../input/json.ts'
import { readAgentFiles } from '../agent-files.ts'
import { type Call, digestCode, type SavedSession, wasRunning } from './saved-session.ts'

/** The parent that a child's task names. Failing that, its header has the parent's path, of which only the name keeps. */
export function parentOf(child: SavedSession, sessions: SavedSession[]): SavedSession | undefined {
  const others = sessions.filter((session) => session !== child)
  return (
    others.find(({ header }) => header?.id === child.spawnedBy) ??
    others.find(({ path }) => basename(path) === basename(child.header?.parentFile ?? ''))
  )
}

/**
 * The call that was running when a child was created, since Prime stores no call id. Null if the times leave a doubt,
 * or if Prime's registry has another cell's code.
 */
export function spawningCall(calls: Call[], created: number, codeDigest: string | undefined): string | null {
  const running = calls.filter((call) => wasRunning(call, created))
  const agreeing = running.filter((call) => codeDigest === undefined || call.codeDigest === codeDigest)
  return agreeing.length === 1 ? (agreeing[0]?.id ?? null) : null
}

/** Prime's id for a child, which is the name of its folder. */
export function childIdOf({ path }: SavedSession): string {
  return basename(dirname(path))
}

/** The digest of the cell that started each child, by child id: 0.7.0 keeps one list for a parent, 0.8.0 a file for a child. */
export function readSpawnCodes(files: Entry[]): Map<string, string> {
  const codes = new Map<string, string>()
  const registries = files.filter(({ dirent }) => /^rlm-subagent(s\.jsonl|\.json)$/.test(dirent.name))
  for (const { file, bytes } of readAgentFiles(registries)) {
    const text = String(bytes)
    for (const record of (file.endsWith('.json') ? [text] : text.split('\n')).map(parseObject)) {
      const id = asText(record?.childId)
      if (id && asText(record?.spawnCode) && !codes.has(id)) codes.set(id, digestCode(record?.spawnCode))
    }
  }
  return codes
}
