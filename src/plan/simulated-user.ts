import type { UserSettings } from '../contracts/chat.ts'
import type { TaskEntry } from '../contracts/task-schema.ts'
import { digestOf } from '../files/digest.ts'
import type { Template } from '../tasks/dataset/template.ts'
import type { SuitePlanning } from './planning.ts'
import { checkSideModel } from './side-models.ts'
import { templateOf } from './templates.ts'

/** The `user` of an entry, or else of its suite, for each row. Its address is in no digest. */
export async function planUser(
  entry: TaskEntry,
  planning: SuitePlanning,
): Promise<Template<{ settings: UserSettings; digest: string }> | null> {
  const declared = entry.user ?? planning.declaration.config.user
  if (!declared) return null
  await checkSideModel(declared, planning)
  const fill = templateOf(declared, 'user')
  return (row) => {
    const settings = fill(row)
    return { settings, digest: digestOf({ ...settings, base_url: undefined }) }
  }
}
