import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const { line_volts: volts, transformer, cable } = input
const impedance = ((transformer.impedance_percent / 100) * volts ** 2) / (transformer.kva * 1000)
const r = impedance / Math.hypot(1, transformer.x_over_r)
const x = r * transformer.x_over_r + volts ** 2 / (input.grid_fault_mva * 1e6)
const fault = (resistance, reactance) => volts / Math.sqrt(3) / Math.hypot(resistance, reactance) / 1000
const km = cable.length_m / 1000
const sub_board_ka = fault(r + km * cable.resistance_ohm_km, x + km * cable.reactance_ohm_km)
const answer = {
  transformer_milliohm: impedance * 1000,
  main_board_ka: fault(r, x),
  sub_board_ka,
  breaker_ka: input.breakers_ka.find((rating) => rating >= 1.1 * sub_board_ka),
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
