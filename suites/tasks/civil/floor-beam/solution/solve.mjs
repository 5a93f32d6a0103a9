import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const { span_m: span, uniform_kn_m: uniform, midspan_kn: point } = input
const moment_knm = (uniform * span ** 2) / 8 + (point * span) / 4
const sag = (5 * uniform * span ** 4) / 384 + (point * span ** 3) / 48
const chosen = input.sections
  .sort((a, b) => a.kg_m - b.kg_m)
  .map(({ name, inertia_cm4, modulus_cm3 }) => ({
    section: name,
    stress_mpa: (1000 * moment_knm) / modulus_cm3,
    deflection_mm: (1e5 * sag) / (input.modulus_gpa * inertia_cm4),
  }))
  .find(({ stress_mpa, deflection_mm }) => stress_mpa <= input.allowed_stress_mpa && deflection_mm <= span / 0.36)
const answer = { moment_knm, ...chosen }
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
