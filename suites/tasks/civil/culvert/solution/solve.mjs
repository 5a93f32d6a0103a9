import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const runoff = input.catchment.reduce((sum, part) => sum + part.hectares * part.runoff_coefficient, 0)
const peak_flow_m3_s = (runoff * input.rainfall_mm_h) / 360
const pipes = input.diameters_mm.map((diameter_mm) => {
  const diameter = diameter_mm / 1000
  const velocity_m_s = ((diameter / 4) ** (2 / 3) * Math.sqrt(input.slope)) / input.manning_n
  return { diameter_mm, velocity_m_s, capacity_m3_s: (velocity_m_s * Math.PI * diameter ** 2) / 4 }
})
const answer = { peak_flow_m3_s, ...pipes.find((pipe) => pipe.capacity_m3_s >= 1.2 * peak_flow_m3_s) }
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
