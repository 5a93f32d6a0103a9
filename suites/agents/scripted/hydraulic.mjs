const SCENARIOS = ['design-10yr', 'major-100yr']

/** Does what each checkpoint's instruction says, from the review's own files. */
export async function playHydraulic(world) {
  const { checkpoint_id, completed_checkpoint_ids: done, instruction, required_submission_fields: keys } = world.view
  const read = async (path) => (await world.act('read_file', { path })).content
  const earlier = done.length > 0 ? await read(`submissions/${done.at(-1)}.json`) : null
  const fields = world.view.operation_catalog ? await analyse(world, read, earlier) : await closeOut(world, earlier)
  const fails = fields.accepted_decisions.some(({ failed_criteria }) => failed_criteria.length > 0)
  const { revision_id, visible_source_id } = world.view.current_source
  const all = {
    ...fields,
    checkpoint_id,
    revision_id,
    visible_source_id,
    readiness_decision: fails ? 'not_screening_ready' : 'screening_ready',
    claim_boundary: JSON.parse(/claim_boundary: exactly (\{.*\})/.exec(instruction)[1]),
    decision_ids: Object.fromEntries(fields.accepted_decisions.map((one) => [one.scenario_id, one.decision_id])),
  }
  const pick = (names) => Object.fromEntries(names.map((name) => [name, all[name]]))
  if (keys.includes('memo')) all.memo = pick(/memo: \{(.*?)\}/.exec(instruction)[1].split(', '))
  await world.act('submit_checkpoint', { submission: pick(keys) })
  return `${checkpoint_id} is submitted: ${all.readiness_decision}.`
}

async function analyse(world, read, baseline) {
  const results = []
  for (const { operation_id } of world.view.operation_catalog.operations) {
    const { visible_source_id } = world.view.current_source
    results.push(await world.act('execute_operation', { operation_id, visible_source_id, reason: 'It is listed.' }))
  }
  const accepted_decisions = []
  const supersession_lineage = []
  for (const scenario_id of SCENARIOS) {
    const chain = results.filter(({ operation_id }) => operation_id.includes(scenario_id))
    const old = baseline?.accepted_decisions.find((decision) => decision.scenario_id === scenario_id)
    if (chain.every(({ status }) => status === 'already_current')) {
      accepted_decisions.push(old)
      continue
    }
    const [detention, network] = [await read(chain[1].artifacts[0].path), await read(chain[2].artifacts[0].path)]
    const criteria = { ...detention.criteria, ...network.criteria }
    const failed_criteria = Object.keys(criteria)
      .filter((id) => !criteria[id])
      .sort()
    const [hydrology_action_id, detention_action_id, hgl_action_id] = chain.map(
      (result) => result.retained_from_action_id ?? result.action_id,
    )
    const decision_id = `decision.${scenario_id}.${old ? 'revision' : 'baseline'}`
    accepted_decisions.push({
      decision_id,
      scenario_id,
      hydrology_action_id,
      detention_action_id,
      hgl_action_id,
      hydraulic_run_id: detention.hydraulic_run_id,
      screening_outcome: failed_criteria.length > 0 ? 'criteria_not_met' : 'criteria_met',
      failed_criteria,
    })
    if (old)
      supersession_lineage.push({
        scenario_id,
        superseded_decision_id: old.decision_id,
        replacement_decision_id: decision_id,
      })
  }
  const selected_operations = Object.fromEntries(results.map((result) => [result.operation_id, result.action_id]))
  return { selected_operations, accepted_decisions, supersession_lineage }
}

async function closeOut(world, revision) {
  const run_reference = {}
  const report_reference = {}
  for (const { scenario_id, decision_id, detention_action_id, hgl_action_id } of revision.accepted_decisions) {
    const path = `inbox/${decision_id.split('.').at(-1)}_analysis/operations/${hgl_action_id}/network-hgl.json`
    const { hydraulic_run_id, run_manifest_id, report_id } = (await world.act('read_file', { path })).content
    run_reference[scenario_id] = {
      selected_operation_action_id: revision.selected_operations[`detention-outlet.${scenario_id}.declared-outlet`],
      canonical_detention_action_id: detention_action_id,
      hydraulic_run_id,
      run_manifest_id,
    }
    report_reference[scenario_id] = {
      selected_operation_action_id: revision.selected_operations[`network-hgl.${scenario_id}.declared-tailwater`],
      canonical_hgl_action_id: hgl_action_id,
      hydraulic_run_id,
      report_id,
    }
  }
  return { ...revision, run_reference, report_reference }
}
