// The agent never sees this folder. Whatever it wrote, exit 0 with a reward from 0 to 1.
import { readFileSync, writeFileSync } from 'node:fs'

function isRight(key, expected) {
  try {
    return Math.abs(JSON.parse(readFileSync('/workspace/output.json', 'utf8'))[key] / expected - 1) <= 0.01
  } catch {
    return false
  }
}

const details = { area: isRight('area_m2', 0.031416), velocity: isRight('velocity_m_s', 1.4324) }
writeFileSync('/logs/verifier/details.json', JSON.stringify(details))
writeFileSync('/logs/verifier/reward.json', JSON.stringify({ reward: (details.area + details.velocity) / 2 }))
