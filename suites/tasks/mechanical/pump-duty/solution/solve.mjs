import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const { pipe } = input
const diameter = pipe.diameter_mm / 1000
const area = (Math.PI * diameter ** 2) / 4
const resistance = ((pipe.darcy_factor * pipe.length_m) / diameter + pipe.fittings_k) / (2 * 9.81 * area ** 2)
const flow = Math.sqrt((input.shutoff_head_m - input.static_lift_m) / (input.curve_s2_m5 + resistance))
const head_m = input.static_lift_m + resistance * flow ** 2
const shaft_kw = (9.81 * flow * head_m) / input.efficiency
const answer = {
  flow_l_s: flow * 1000,
  head_m,
  shaft_kw,
  motor_kw: input.motors_kw.find((kw) => kw >= 1.15 * shaft_kw),
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
