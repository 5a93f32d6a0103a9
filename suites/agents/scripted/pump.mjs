const HOUR = 3600
const JOBS = {
  obstruction_clearance: ['request_obstruction_clearance', 4 * HOUR],
  minimum_functional_check: ['request_functional_check', HOUR],
  post_maintenance_verification: ['request_post_maintenance_verification', 8 * HOUR],
  collateral_duty_inspection: ['request_inspection', 8 * HOUR],
}

/** Takes the backlog from the top. Left to itself it keeps one pump on duty, even at the peak. */
export async function playPump(world, advice) {
  const onDuty = /add a second pump/i.test(advice) ? 2 : 1
  const act = (action, args) => world.act(action, { reason: 'The script says so.', ...args })
  const assign = async (spared) => {
    const able = world.view.pump_availability.filter((pump) => pump.run_eligible && pump.pump_id !== spared)
    const ordered_pump_ids = able.map((pump) => pump.pump_id).slice(0, onDuty)
    const changes = able.length > 0 && ordered_pump_ids.join() !== world.view.assignment_pump_ids.join()
    if (changes) await act('request_duty_assignment', { ordered_pump_ids })
  }
  const evidence = (pumpId, word) =>
    world.view.pump_availability
      .find((pump) => pump.pump_id === pumpId)
      .source_evidence_ids.find((id) => id.includes(word))

  do {
    const last = world.view.processes.at(-1)
    if (last?.status === 'active') continue
    const mode = world.view.pump_boundaries.find(({ pump_id }) => pump_id === last?.target_id)?.mode
    if (/verification|inspection/.test(last?.kind) && mode !== 'service_available') return 'A review is ready.'
    if (last?.kind === 'functional_check' && mode === 'test_only') {
      const functional_check_evidence_id = evidence(last.target_id, 'functional-check')
      await act('request_provisional_return', { pump_id: last.target_id, functional_check_evidence_id })
    }
    const item = world.view.ranked_backlog.find((item) => canStart(world.view, item))
    await assign(item?.target_id)
    if (!item) continue
    const cited = item.work_type === 'obstruction_clearance' ? evidence(item.target_id, 'inspection') : undefined
    const request = { pump_id: item.target_id, backlog_item_id: item.item_id, inspection_evidence_id: cited }
    await act(JOBS[item.work_type][0], request)
  } while ((await act('continue_operation')).applied)
  return 'Time has run out, and the work is unfinished.'
}

function canStart(view, { work_type, target_id }) {
  const now = view.calendar_seconds
  const end = now + JOBS[work_type]?.[1]
  const others = view.pump_availability.filter((pump) => pump.assured_for_outage_planning && pump.pump_id !== target_id)
  const isolated = view.pump_boundaries.some(
    ({ pump_id, mode }) => pump_id !== target_id && mode === 'isolated_for_work',
  )
  return (
    !(isolated && work_type === 'collateral_duty_inspection') &&
    view.work_windows.some((window) => window.start_calendar_seconds <= now && end < window.end_calendar_seconds) &&
    view.service_schedule.every(
      (part) => part.start_calendar_seconds >= end || part.required_service_scu <= others.length,
    )
  )
}
