import { Command } from 'commander'
import { version } from '../input/own-package.ts'
import { addCheck } from './check.ts'
import { addClean } from './clean.ts'
import { addCompare } from './compare.ts'
import { addDoctor } from './doctor.ts'
import { addExport } from './export.ts'
import { addGate } from './gate.ts'
import { addHistory } from './history.ts'
import { addInit } from './init.ts'
import { addMerge } from './merge.ts'
import { addPlan } from './plan.ts'
import { addRollouts } from './rollouts.ts'
import { addRun } from './run.ts'
import { addRunLocal } from './run-local.ts'
import { addScore } from './score.ts'
import { addStop } from './stop.ts'
import { addView } from './view.ts'
import { addWorker } from './worker.ts'
import { addWorld } from './world.ts'

// Each command loads its own work when it runs, so that help and the other commands start fast.
const COMMANDS: ((program: Command) => void)[] = [
  addInit,
  addDoctor,
  addRun,
  addRunLocal,
  addPlan,
  addCheck,
  addGate,
  addScore,
  addCompare,
  addHistory,
  addMerge,
  addView,
  addStop,
  addExport,
  addClean,
  addWorld,
  addWorker,
  addRollouts,
]

export function createProgram(): Command {
  const program = new Command('aec')
    .description('Run agent benchmarks, and decide from their results.')
    .version(version)
    .showHelpAfterError('Add --help to see how to use it.')
    .exitOverride()
  for (const add of COMMANDS) add(program)
  return program
}
