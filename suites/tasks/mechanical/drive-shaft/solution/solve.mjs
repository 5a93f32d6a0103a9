import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const { bearing_span_m: span, pulley_from_bearing_m: offset } = input
const torque_nm = (30_000 * input.power_kw) / (Math.PI * input.speed_rpm)
const moment_nm = (1000 * input.pulley_load_kn * offset * (span - offset)) / span
const stress = (mm) => (32_000 * Math.sqrt(moment_nm ** 2 + 0.75 * torque_nm ** 2)) / (Math.PI * mm ** 3)
const diameter_mm = input.stock_mm.find((mm) => stress(mm) <= input.yield_mpa / input.safety_factor)
const answer = { torque_nm, moment_nm, diameter_mm, stress_mpa: stress(diameter_mm) }
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
