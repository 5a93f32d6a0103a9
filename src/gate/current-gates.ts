import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Declaration } from '../config/declaration.ts'
import { declareAll } from '../config/declare-all.ts'
import type { Project } from '../config/project.ts'
import type { Fault } from '../contracts/faults.ts'
import type { GatePlan } from '../contracts/gate.ts'
import type { RunManifest, SuiteManifest } from '../contracts/manifest.ts'
import { ConfigError } from '../input/errors.ts'
import { canonicalJson } from '../input/json.ts'
import { planGates } from './plan.ts'
import { updateBaseline } from './update.ts'

/**
 * Gives a manifest's suites the gates and baselines that the project has now, and with `update` records those baselines.
 * A suite for which the project has none keeps the gate that it ran under. Returns notes for the reader, by suite.
 */
export async function applyCurrentGates(
  project: Project,
  folder: string,
  manifest: RunManifest,
  update: boolean,
): Promise<Map<string, string>> {
  const current = await currentGates(project, manifest.suites, update)
  const notes = new Map<string, string>()
  for (const suite of manifest.suites) {
    const [stored, fresh] = [suite.gate, current.get(suite.name)]
    if (!fresh && stored)
      notes.set(suite.name, 'This project has no gate for the suite, so the one stored in the run is used.')
    if (fresh && stored && canonicalJson(fresh.own?.settings) !== canonicalJson(stored.own?.settings))
      notes.set(
        suite.name,
        'The gate settings have changed since the run. Choosing them after seeing results voids the error rates.',
      )
    const gate = combine(stored, fresh)
    suite.gate = gate && { ...gate, must_judge: 'always' }
    if (gate) suite.config.gate ??= {}
    if (fresh) await updateBaseline(project.root, folder, manifest, suite)
  }
  if (update && ![...current.values()].some((gate) => gate?.update))
    throw new ConfigError(
      `there is no baseline to update: no suite of the run has a "gate.baseline" in ${project.root}`,
    )
  if (!manifest.suites.some(({ gate }) => gate))
    throw new ConfigError({ file: folder, message: 'has no suite with a gate. Add "gate: { baseline: FILE }" to one.' })
  return notes
}

async function currentGates(
  project: Project,
  suites: SuiteManifest[],
  updateBaseline: boolean,
): Promise<Map<string, GatePlan | null>> {
  const faults: Fault[] = [...project.faults]
  const files = suites.flatMap(({ file }) => (file ? resolve(project.root, file) : [])).filter(existsSync)
  const found = new Map<string, Declaration>()
  for (const declaration of declareAll(project, files, faults))
    if (suites.some(({ name }) => name === declaration.name) && !found.has(declaration.name))
      found.set(declaration.name, declaration)
  const gates = await planGates(project, [...found.values()], { updateBaseline, fromFiles: true }, faults)
  if (faults.length > 0) throw new ConfigError(faults)
  return new Map([...found.keys()].map((name, index) => [name, gates[index] ?? null]))
}

/** How a run looked at its trials is a fact of the run, and so is the ref that it was to be judged by. */
function combine(stored: GatePlan | null, fresh: GatePlan | null | undefined): GatePlan | null {
  if (!fresh) return stored && { ...stored, update: stored.update?.refusal ? null : stored.update }
  const { ref, ref_name } = fresh.ref_name === null && stored ? stored : fresh
  return { ...fresh, ref, ref_name, sequential: stored?.sequential ?? false, replay: stored?.replay }
}
