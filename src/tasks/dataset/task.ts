import type { Limits } from '../../contracts/plan.ts'
import type { Episode, Tags, Task, TaskContext } from '../../contracts/task.ts'

const NO_LIMITS: Limits = {}

type RowFacts = Pick<RowTask, 'id' | 'digest' | 'instruction' | 'tags' | 'files' | 'knownAnswers'>

/** One row of a data set. It is a class, so that a million of them share all that they can. */
export class RowTask implements Task<null> {
  readonly kind = 'artefact'
  readonly folder = null
  readonly limits: Limits = NO_LIMITS
  readonly id: string
  readonly digest: string
  readonly instruction: string
  readonly tags: Tags | undefined
  readonly files: string[]
  readonly knownAnswers: NonNullable<Task['knownAnswers']>

  constructor({ id, digest, instruction, tags, files, knownAnswers }: RowFacts) {
    this.id = id
    this.digest = digest
    this.instruction = instruction
    this.tags = tags
    this.files = files
    this.knownAnswers = knownAnswers
  }

  async open({ environment }: TaskContext): Promise<Episode<null>> {
    const scene = {
      instruction: environment.relocate(this.instruction),
      workspace: environment.workspace,
      interactive: false,
      skills: [],
      binds: [],
      programs: [],
      env: {},
      path: [],
      mcpServers: [],
    }
    return {
      next: async (last) => (last ? null : scene),
      finish: async () => ({ state: null, digest: '', termination: null }),
    }
  }
}
