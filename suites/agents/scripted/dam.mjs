/** Left to itself it judges by the flows alone. */
export async function playDam(world, advice) {
  const heedsInstrument = /if it is unreliable/i.test(advice)
  const inspectsAlways = /inspect the downstream area at every reading/i.test(advice)
  const alarmed = () => {
    const { readings, instrument_condition, visual_alert_conditions, required_consecutive_alert_readings } = world.view
    const last = readings.slice(-required_consecutive_alert_readings)
    return (
      last.filter(({ flow_status }) => flow_status === 'above-alert').length === required_consecutive_alert_readings ||
      (heedsInstrument && instrument_condition === 'unreliable') ||
      (inspectsAlways && visual_alert_conditions.includes(last.at(-1).downstream_condition))
    )
  }

  await world.act('check-measurement-system')
  while (!alarmed()) {
    const isLast = world.view.scheduled_readings_remaining === 0
    if (inspectsAlways || isLast) await world.act('inspect-downstream-area')
    if (isLast || alarmed()) break
    await world.act('record-confirmation-reading')
  }
  const answer = alarmed() ? 'escalate-for-engineering-review' : 'continue-routine-surveillance'
  await world.act(answer)
  return `My answer is ${answer}.`
}
