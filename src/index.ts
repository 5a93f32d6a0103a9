export type { AgentConfig, TreatmentConfig } from './contracts/agent-schema.ts'
export type { Context, Evidence, Meter } from './contracts/context.ts'
export type { Harness, Installation, ModelAccess, Session, SessionEnd } from './contracts/harness.ts'
export type { Box, IsolationMode } from './contracts/isolation.ts'
export type { RunManifest } from './contracts/manifest.ts'
export type { Agent, AgentSettings } from './contracts/plan.ts'
export type { Evaluation, Outcome, SessionRecord, TrialRecord, Usage } from './contracts/record.ts'
export type { ScorerInput, ScorerResult, WorkspaceFiles } from './contracts/scorer.ts'
export type { ProjectConfig, SuiteConfig, TrialOptions } from './contracts/suite-schema.ts'
export type { Summary } from './contracts/summary.ts'
export type { TaskEntry } from './contracts/task-schema.ts'
export type { TrajectoryEntry } from './contracts/trajectory.ts'
export type {
  ActionCall,
  ControlCall,
  Random,
  StepOutcome,
  World,
  WorldAction,
  WorldChart,
  WorldScore,
} from './contracts/world.ts'
export type { AcpDescription, Launch } from './harnesses/acp/description.ts'
export { ConfigError } from './input/errors.ts'
export { defineConfig, defineHarness, defineScorer, defineSuite } from './library/define.ts'
export { planTrials, readRun, runExperiment, runTrial } from './library/lazy.ts'
export type { ExperimentOptions, PlannedTrial, RunResult, Suites } from './library/types.ts'
export { runWorldActorSession, type WorldSessionOptions } from './library/world-session.ts'
export { InvalidTrial } from './validity/invalid-trial.ts'
export { defineWorld } from './worlds/define-world.ts'
