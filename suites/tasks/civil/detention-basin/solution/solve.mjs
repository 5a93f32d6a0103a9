import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const needs = input.storms.map(({ minutes, rainfall_mm_h }) => {
  const inflow = (input.runoff_coefficient * rainfall_mm_h * input.hectares) / 360
  return { critical_minutes: minutes, storage_m3: (inflow - input.allowed_outflow_m3_s) * minutes * 60 }
})
const [worst] = needs.sort((a, b) => b.storage_m3 - a.storage_m3)
const opening = input.allowed_outflow_m3_s / (input.orifice_coefficient * Math.sqrt(2 * 9.81 * input.max_depth_m))
const answer = {
  ...worst,
  floor_area_m2: worst.storage_m3 / input.max_depth_m,
  orifice_diameter_mm: 2000 * Math.sqrt(opening / Math.PI),
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
