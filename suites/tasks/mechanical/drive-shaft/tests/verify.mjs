import { readFileSync, writeFileSync } from 'node:fs'

const expected = JSON.parse(readFileSync('/tests/expected.json', 'utf8'))
let answer = {}
try {
  answer = JSON.parse(/\{[^{}]*\}(?=[^{}]*$)/.exec(readFileSync('/workspace/output.json', 'utf8'))[0])
} catch {
  // A missing or unreadable answer earns nothing.
}
const near = (got, want) => typeof got === 'number' && Math.abs(got / want - 1) <= 0.01
const marks = Object.entries(expected).map(([key, want]) => [
  key,
  Number(answer[key] === want || (typeof want === 'number' && near(answer[key], want))),
])
const reward = marks.reduce((sum, [, mark]) => sum + mark, 0) / marks.length
writeFileSync('/logs/verifier/details.json', JSON.stringify(Object.fromEntries(marks)))
writeFileSync('/logs/verifier/reward.json', JSON.stringify({ reward }))
