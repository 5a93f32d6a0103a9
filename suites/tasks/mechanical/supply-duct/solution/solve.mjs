import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const speed = (mm) => input.flow_m3_s / (Math.PI * (mm / 2000) ** 2)
const diameter_mm = input.diameters_mm.find((mm) => speed(mm) <= input.max_velocity_m_s)
const reynolds = (speed(diameter_mm) * diameter_mm) / 1000 / input.viscosity_m2_s
let root = 7
for (let step = 0; step < 30; step++)
  root = -2 * Math.log10(input.roughness_mm / diameter_mm / 3.7 + (2.51 * root) / reynolds)
const friction_factor = root ** -2
const losses = (1000 * friction_factor * input.length_m) / diameter_mm + input.fittings_k
const pressure_drop_pa = (losses * input.density_kg_m3 * speed(diameter_mm) ** 2) / 2
const answer = {
  diameter_mm,
  friction_factor,
  pressure_drop_pa,
  fan_w: (pressure_drop_pa * input.flow_m3_s) / input.fan_efficiency,
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
