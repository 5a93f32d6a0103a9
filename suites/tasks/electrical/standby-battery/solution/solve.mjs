import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const drawn = ({ watts, hours_a_day, supply }) =>
  (watts * hours_a_day) / (supply === 'ac' ? input.inverter_efficiency : 1)
const daily_wh = input.loads.reduce((sum, load) => sum + drawn(load), 0)
const dailyAh = daily_wh / input.bus_volts / (input.depth_of_discharge * input.end_of_life_capacity)
const strings = Math.ceil((dailyAh * input.days) / input.block.amp_hours)
const answer = {
  daily_wh,
  required_ah: dailyAh * input.days,
  blocks: (strings * input.bus_volts) / input.block.volts,
  autonomy_days: (strings * input.block.amp_hours) / dailyAh,
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
