import { readFileSync, writeFileSync } from 'node:fs'

const input = JSON.parse(readFileSync('/workspace/input.json', 'utf8'))
const reactive = (kw, powerFactor) => kw * Math.tan(Math.acos(powerFactor))
const kw = input.loads.reduce((sum, load) => sum + load.kw, 0)
const reactive_kvar = input.loads.reduce((sum, load) => sum + reactive(load.kw, load.power_factor), 0)
const steps = Math.ceil((reactive_kvar - reactive(kw, input.target_power_factor)) / input.step_kvar)
const bank_kvar = steps * input.step_kvar
const answer = {
  reactive_kvar,
  power_factor_before: kw / Math.hypot(kw, reactive_kvar),
  bank_kvar,
  current_after_a: (1000 * Math.hypot(kw, reactive_kvar - bank_kvar)) / (Math.sqrt(3) * input.line_volts),
}
writeFileSync('/workspace/output.json', JSON.stringify(answer, null, 2))
