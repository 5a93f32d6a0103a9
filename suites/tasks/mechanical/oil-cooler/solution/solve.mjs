import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const [hot, cold] = [input.oil, input.water].map((stream) => stream.kg_s * stream.specific_heat_j_kgk)
const least = Math.min(hot, cold)
const ratio = least / Math.max(hot, cold)
const decay = Math.exp((-input.coefficient_w_m2k * input.area_m2 * (1 - ratio)) / least)
const effectiveness = (1 - decay) / (1 - ratio * decay)
const watts = effectiveness * least * (input.oil.inlet_c - input.water.inlet_c)
const answer = {
  effectiveness,
  duty_kw: watts / 1000,
  oil_outlet_c: input.oil.inlet_c - watts / hot,
  water_outlet_c: input.water.inlet_c + watts / cold,
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
