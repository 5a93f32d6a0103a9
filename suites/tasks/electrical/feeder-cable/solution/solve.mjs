import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const current_a = (1000 * input.load_kw) / (Math.sqrt(3) * input.line_volts * input.power_factor)
const sine = Math.sqrt(1 - input.power_factor ** 2)
const km = input.length_m / 1000
const chosen = input.cables
  .filter(({ rating_a }) => rating_a * input.derating >= current_a)
  .map(({ mm2, resistance_ohm_km: r, reactance_ohm_km: x }) => ({
    cable_mm2: mm2,
    drop_percent: (100 * Math.sqrt(3) * current_a * km * (r * input.power_factor + x * sine)) / input.line_volts,
    loss_kw: (3 * current_a ** 2 * r * km) / 1000,
  }))
  .find(({ drop_percent }) => drop_percent <= input.max_drop_percent)
const answer = { current_a, ...chosen }
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
