/** Says why tests were skipped, which the default reporter does not. */
export default class SkipsReporter {
  reasons = new Map()

  onTestCaseResult(test) {
    const { state, note } = test.result()
    if (state === 'skipped' && note) this.reasons.set(note, (this.reasons.get(note) ?? 0) + 1)
  }

  onTestRunEnd() {
    for (const [reason, count] of this.reasons) console.log(`${String(count).padStart(4)} skipped: ${reason}`)
  }
}
