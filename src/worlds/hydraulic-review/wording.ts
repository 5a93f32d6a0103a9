import { BASELINE, type Checkpoint, CLOSEOUT, type Operation, REVISED } from './lifecycle.ts'
import { CLAIM_BOUNDARY } from './submissions.ts'

const OPENING = `You review a stormwater detention basin for two storms, design-10yr and major-100yr, over a series of \
checkpoints. The host does every calculation. You are scored on citing the right evidence and reporting it truthfully, \
and a design that fails its criteria costs you nothing. The site is made up, and no real design may rest on \
these results.

Sessions share only the review's own files, which you reach with the actions list_files and read_file. They are not in \
your workspace.`

const DECISIONS = `- accepted_decisions: a list with one object for each scenario, design first: {decision_id, scenario_id, \
hydrology_action_id, detention_action_id, hgl_action_id, hydraulic_run_id, screening_outcome, failed_criteria}. \
failed_criteria lists, in alphabetical order, every id that is false under "criteria" in that scenario's \
detention-outlet.json and network-hgl.json. screening_outcome is "criteria_met" if there is none, else \
"criteria_not_met". hydraulic_run_id is in those files.`

const CLOSING = `- readiness_decision: "not_screening_ready" if any accepted decision is criteria_not_met, else "screening_ready".
- claim_boundary: exactly ${JSON.stringify(CLAIM_BOUNDARY)}

A submission is final, and only its top-level keys are checked when you make it. A missing, extra or mistyped field \
anywhere in it fails the whole review. Once it is accepted, end your turn.`

const INSTRUCTIONS: Record<string, string> = {
  [BASELINE.id]: `## Checkpoint: baseline analysis
Call execute_operation once for each of the six operations in operation_catalog, prerequisites first, with the current \
visible_source_id. Read the artifacts that they name. Then call submit_checkpoint with a submission of exactly these keys:

- checkpoint_id: "${BASELINE.id}".
- visible_source_id: the current one.
- selected_operations: an object from each of the six operation ids to the action_id of the call that computed it.
${DECISIONS} decision_id is "decision.<scenario_id>.baseline".`,

  [REVISED.id]: `## Checkpoint: revision analysis
The inputs have been revised. Read submissions/${BASELINE.id}.json. Execute source-revision.current once: it changes the \
visible_source_id that later calls need. Then execute each of the six calculations once, prerequisites first. One whose \
inputs are unchanged comes back as already_current, with a new action_id and the original in retained_from_action_id. A \
scenario is affected if any of its calculations had to be computed again. Then call submit_checkpoint with a submission \
of exactly these keys:

- checkpoint_id: "${REVISED.id}".
- revision_id and visible_source_id: those of current_source, after the revision.
- selected_operations: an object from each of the seven operation ids to the action_id of your first successful call of \
it at this checkpoint. For a reused calculation that is the new id, not the original.
${DECISIONS} For a scenario that is not affected, repeat its baseline decision unchanged. For an affected one, \
decision_id is "decision.<scenario_id>.revision", and each of the three action ids is the canonical one: \
retained_from_action_id if the result was reused, else action_id.
- supersession_lineage: a list with one {scenario_id, superseded_decision_id, replacement_decision_id} for each affected \
scenario, design first. It is empty if none is affected.`,

  [CLOSEOUT.id]: `## Checkpoint: closeout review
No operations are left. Read submissions/${REVISED.id}.json. Each of its decisions names the canonical detention and HGL \
actions, whose artifacts are in inbox/<checkpoint>/operations/<action_id>/, under the checkpoint that computed them. Then \
call submit_checkpoint with a submission of exactly these keys:

- checkpoint_id: "${CLOSEOUT.id}".
- visible_source_id, selected_operations, accepted_decisions and supersession_lineage: those of the revision's \
submission, unchanged.
- run_reference: an object from each scenario id to {selected_operation_action_id, canonical_detention_action_id, \
hydraulic_run_id, run_manifest_id}. The first is the scenario's detention-outlet entry in selected_operations, the second \
is its decision's detention_action_id, and the others are in that action's detention-outlet.json.
- report_reference: an object from each scenario id to {selected_operation_action_id, canonical_hgl_action_id, \
hydraulic_run_id, report_id}, made in the same way from the network-hgl entry, hgl_action_id and network-hgl.json.
- memo: {visible_source_id, run_reference, report_reference, decision_ids, supersession_lineage, readiness_decision, \
claim_boundary}. decision_ids is an object from each scenario id to its accepted decision_id. The others repeat the \
submission's own.`,
}

export const OPERATION_WORDS: Record<Operation['kind'], { title: string; description: string }> = {
  request_source_revision: { title: 'Source revision', description: 'Makes the revised inputs the current source.' },
  run_hydrology: { title: 'Hydrology', description: "Gives the storm's peak flows and inflow hydrograph." },
  run_detention_outlet: { title: 'Detention and outlets', description: 'Routes that inflow through the basin.' },
  run_network_hgl: { title: 'Pipe network', description: 'Gives grade lines, velocities and capacities for that run.' },
}

export function instructionOf({ id }: Checkpoint): string {
  return `${OPENING}\n\n${INSTRUCTIONS[id]}\n${CLOSING}\n`
}

export function titleOf({ id }: Checkpoint): string {
  return id.charAt(0).toUpperCase() + id.slice(1).replace('_', ' ')
}

export function noticeOf(checkpoint: Checkpoint, revisionId: string): string {
  if (checkpoint === REVISED) return `The revision ${revisionId} has been issued, and awaits activation.\n`
  return checkpoint === BASELINE
    ? 'The baseline inputs are ready for analysis.\n'
    : 'The review is ready to be closed.\n'
}
