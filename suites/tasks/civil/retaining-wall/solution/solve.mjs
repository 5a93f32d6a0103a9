import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const { height_m: height, base_m: base } = input
const active = Math.tan(Math.PI / 4 - (input.friction_angle_deg * Math.PI) / 360) ** 2
const soil = 0.5 * active * input.soil_kn_m3 * height ** 2
const surcharge = active * input.surcharge_kpa * height
const weight = input.concrete_kn_m3 * height * base
const sliding_factor = (input.base_friction * weight) / (soil + surcharge)
const overturning_factor = (weight * base) / 2 / ((soil * height) / 3 + (surcharge * height) / 2)
const stable = sliding_factor >= 1.5 && overturning_factor >= 2
const answer = { thrust_kn: soil + surcharge, sliding_factor, overturning_factor, stable }
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
