import { resolve } from 'node:path'
import { type Declaration, treatmentsOf } from '../config/declaration.ts'
import type { Project } from '../config/project.ts'
import { gatherFaults } from '../config/source.ts'
import type { Fault } from '../contracts/faults.ts'
import type { GatePlan, GateSource } from '../contracts/gate.ts'
import { messageOf } from '../input/errors.ts'
import { suggest } from '../input/validate.ts'
import { readBaseline, requireReplaceable } from './baseline-file.ts'
import { declaredGate } from './declared.ts'
import { findRecording } from './find-recording.ts'

export interface GateOptions {
  updateBaseline?: boolean
  live?: boolean
  /** False for suites that are not the project's own, and so need not be looked for at `AEC_BASELINE_REF`. */
  fromFiles: boolean
}

/** The gate of each suite, if it has one here or at `AEC_BASELINE_REF`. Adds to `faults`. */
export async function planGates(
  project: Project,
  declarations: Declaration[],
  { updateBaseline = false, live = false, fromFiles }: GateOptions,
  faults: Fault[],
): Promise<(GatePlan | null)[]> {
  const owns = declarations.map((declaration) => declaredGate(declaration, project.root))
  for (const [index, declaration] of declarations.entries()) {
    const own = owns[index]
    if (!own) continue
    const shared = updateBaseline && own.file !== null && owns.findIndex((other) => other?.file === own.file) < index
    const message = shared ? 'another suite would record the same baseline file' : faultOf(own, declaration)
    if (message) faults.push({ ...declaration.locate(['gate'], true), message })
    const { file } = own
    if (file && updateBaseline) gatherFaults(faults, () => requireReplaceable(resolve(project.root, file)))
    else if (file) own.baseline = gatherFaults(faults, () => readBaseline(resolve(project.root, file)))
    own.recording = findRecording(own, project.root)
    faults.push(...faultsInMasks(declaration))
  }
  const ref_name = process.env.AEC_BASELINE_REF || null
  const asksRef = ref_name && faults.length === 0 && (fromFiles || owns.some(Boolean))
  const refs = asksRef ? await (await import('./ref-gates.ts')).gatesAtRef(ref_name, project, declarations) : []
  const must_judge = /^(|0|false)$/i.test(process.env.CI ?? '') ? 'never' : 'unless_sharded'
  return owns.map((own, index) => {
    const ref = refs[index] ?? null
    const deciding = ref ?? own
    const update = updateBaseline && own?.file ? { refusal: 'the run did not finish' } : null
    return (
      deciding && { own, ref_name, ref, sequential: deciding.settings.early_stop && !update, must_judge, update, live }
    )
  })
}

function faultsInMasks({ config, locate }: Declaration): Fault[] {
  return (config.gate?.masks ?? []).flatMap((pattern, index) => {
    const fault = (message: string): Fault => ({ ...locate(['gate', 'masks', index]), message })
    try {
      return new RegExp(pattern).test('') ? fault(`the mask "${pattern}" matches an empty text`) : []
    } catch (error) {
      return fault(`a mask is a regular expression: ${messageOf(error)}`)
    }
  })
}

function faultOf({ control, file }: GateSource, declaration: Declaration): string | null {
  if ((control === null) === (file === null)) return 'a gate needs either "baseline" or "control"'
  if (control === null) return null
  const groups = [Object.keys(declaration.config.agents ?? {}), Object.keys(treatmentsOf(declaration))]
  const [names, ambiguous] = groups.filter((group) => group.includes(control))
  if (!names) return `the control "${control}" is no agent or treatment.${suggest(control, groups.flat())}`
  if (ambiguous) return `the control "${control}" is both an agent and a treatment. Rename one.`
  return names.length > 1 ? null : `the control "${control}" has nothing to be compared with`
}
