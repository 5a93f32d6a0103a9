export { type FileReporterOptions, JUnitReporter, RunManifestReporter, TrialRecordReporter } from './file-reporters.ts'
export { SummaryReporter } from './summary-reporter.ts'
