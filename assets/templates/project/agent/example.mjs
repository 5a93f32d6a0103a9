// A scripted stand-in for your agent. The instruction is on stdin, and the workspace is the working directory.
import { readFileSync, writeFileSync } from 'node:fs'

const { flow_l_s, diameter_mm } = JSON.parse(readFileSync('pipe.json', 'utf8'))
const area_m2 = Math.PI * (diameter_mm / 2000) ** 2
writeFileSync('output.json', JSON.stringify({ area_m2, velocity_m_s: flow_l_s / 1000 / area_m2 }))
