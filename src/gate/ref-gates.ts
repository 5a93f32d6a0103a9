import { existsSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import type { Declaration } from '../config/declaration.ts'
import { declareAll } from '../config/declare-all.ts'
import { loadProject, type Project } from '../config/project.ts'
import type { GateSource } from '../contracts/gate.ts'
import { ConfigError } from '../input/errors.ts'
import { readBaseline } from './baseline-file.ts'
import { declaredGate } from './declared.ts'
import { keepRecording } from './find-recording.ts'
import { withCheckout } from './ref-checkout.ts'

/** What can show that two suites, here and at the ref, are one. */
interface Identity {
  name: string
  /** Null for a suite of the config, which has many. */
  file: string | null
  gate: GateSource | null
}

/** The gate that each suite has at a git ref. Throws if a suite that is gated there is gone here. */
export function gatesAtRef(ref: string, project: Project, wanted: Declaration[]): Promise<(GateSource | null)[]> {
  return withCheckout(ref, project.root, async (root) => {
    const files = wanted.flatMap(({ file }) => (file ? relative(project.root, file) : []))
    const chosen = wanted.map((declaration) => identify(declaration, project, project.root))
    const here = [...chosen, ...identifyAll(project, project.root, [])]
    const there = identifyAll(await atRef(ref, root, () => loadProject(root)), root, files)
    const isSame = (old: Identity, { name, file, gate }: Identity): boolean => {
      if (here.some((suite) => suite.name === old.name)) return name === old.name
      if (there.some((suite) => suite.name === name && suite.gate)) return false
      return (file !== null && file === old.file) || (Boolean(gate?.file) && gate?.file === old.gate?.file)
    }
    const gated = there.filter(({ gate }) => gate)
    const gone = gated.filter((old) => !here.some((suite) => isSame(old, suite)))
    if (gone.length > 0) {
      const advice =
        'A change cannot drop the gate that judges it: remove the "gate" key first, and the suite in a later change.'
      throw new ConfigError(
        gone.map(({ name }) => ({ message: `the suite "${name}" has a gate at ${ref}, and is gone here. ${advice}` })),
      )
    }
    return atRef(ref, root, async () =>
      chosen.map((suite) => {
        const declared = gated.find((old) => isSame(old, suite))?.gate
        // A suite that a program builds is declared nowhere, but the ref may still have its baseline.
        const gate = declared ?? suite.gate
        const baseline = gate?.file ? readBaseline(resolve(root, gate.file)) : null
        if (!gate || !(declared || baseline)) return null
        return { ...gate, baseline, recording: keepRecording({ ...gate, baseline }, root, project.root) }
      }),
    )
  })
}

function identifyAll(project: Project, root: string, more: string[]): Identity[] {
  const files = more.map((file) => resolve(root, file)).filter(existsSync)
  return declareAll(project, files, []).map((declaration) => identify(declaration, project, root))
}

function identify(declaration: Declaration, project: Project, root: string): Identity {
  const { name, file } = declaration
  return {
    name,
    file: file && file !== project.file ? relative(root, file) : null,
    gate: declaredGate(declaration, root),
  }
}

/** Names a file at fault by the ref, and not by its temporary copy. */
async function atRef<Value>(ref: string, root: string, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    throw new ConfigError(
      error.faults.map(({ file, message }) => ({ message: `${ref}:${file ? relative(root, file) : ''}: ${message}` })),
    )
  }
}
