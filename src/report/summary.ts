import type { IsolationMode } from '../contracts/isolation.ts'
import type { SuiteManifest } from '../contracts/manifest.ts'
import type { PlannedTrial } from '../evidence/run-folder.ts'
import { formatTable } from './format.ts'

export interface Summary {
  suites: { name: string; isolation: IsolationMode; arms: ArmSummary[] }[]
}

interface ArmSummary {
  agent: string
  treatment: string
  planned: number
  valid: number
  invalid: number
  mean: number | null
  output_faults: number
  children_aborted: number
}

export class SuiteTally {
  readonly #suite: SuiteManifest
  readonly #arms: Map<string, ArmSummary>

  constructor(suite: SuiteManifest) {
    this.#suite = suite
    const empty = { planned: 0, valid: 0, invalid: 0, mean: null, output_faults: 0, children_aborted: 0 }
    this.#arms = new Map(
      suite.arms.map(({ agent, treatment }) => [`${agent}/${treatment}`, { agent, treatment, ...empty }]),
    )
  }

  add({ agent, treatment, record }: PlannedTrial): void {
    const arm = this.#arms.get(`${agent}/${treatment}`) as ArmSummary
    const reward = record?.evaluation.reward ?? null
    arm.planned++
    if (reward === null) arm.invalid++
    else arm.mean = (arm.mean ?? 0) + (reward - (arm.mean ?? 0)) / ++arm.valid
    if (record?.evaluation.output_fault) arm.output_faults++
    if (record?.outcome.model_completion === 'children_aborted') arm.children_aborted++
  }

  summary(): Summary['suites'][number] {
    return { name: this.#suite.name, isolation: this.#suite.isolation, arms: [...this.#arms.values()] }
  }
}

export function renderSummary({ suites }: Summary): string {
  const header = ['agent', 'treatment', 'mean', 'planned', 'valid', 'invalid']
  const row = (arm: ArmSummary): string[] =>
    [arm.agent, arm.treatment, arm.mean?.toFixed(2) ?? '-', arm.planned, arm.valid, arm.invalid].map(String)
  return suites
    .map(({ name, isolation, arms }) => `${name} (${isolation})\n${formatTable([header, ...arms.map(row)])}`)
    .join('\n\n')
}
