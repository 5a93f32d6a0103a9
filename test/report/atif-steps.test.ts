import { expect, test } from 'vitest'
import { Steps } from '../../src/report/export/atif-steps.ts'

test('a child hangs on the call of its own time, although every call has the same id', () => {
  const steps = new Steps()
  const call = () => steps.add({ session_id: 's', role: 'tool_call', tool_call_id: 'c', tool_name: 't', arguments: {} })
  steps.delegate('c', 'early')
  call()
  call()
  steps.delegate('c', 'second')
  steps.delegate('never', 'stray')
  call()
  steps.close()
  const children = steps.list.map(({ observation }) => observation?.results[0].subagent_trajectory_ref[0].trajectory_id)
  expect(children).toEqual(['early', 'second', undefined, 'stray'])
})
