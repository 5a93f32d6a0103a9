import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { type Intervention, type LiveStatus, MAX_MESSAGE_LENGTH, type RunningTrial } from '../../contracts/control.ts'
import { formatCost, formatSeconds } from '../../text/format.ts'
import { Badge, Card, FiguresHead, Note } from './parts.tsx'
import { href } from './route.ts'
import { ask } from './server.ts'

export function LiveTrials({ live: { planned, done, spent_usd, running } }: { live: LiveStatus }): VNode {
  // A total of 0 may only mean that no cost is known.
  const spent = spent_usd > 0 ? ` · ${formatCost(spent_usd)} spent` : ''
  return (
    <Card title="Running now" hint={`${done} of ${planned} done${spent}`}>
      <progress max={planned} value={done} aria-label="Trials done" />
      <table>
        <FiguresHead name="Trial" figures={['Time', 'Model calls', 'Cost']} />
        <tbody>
          {running.map(({ id, seconds, state, intervened }) => (
            <tr key={id}>
              <td>
                <a href={href({ trial: id })}>{id}</a> {intervened && <Badge tone="warn">intervened</Badge>}
              </td>
              <td class="number">{formatSeconds(seconds)}</td>
              <td class="number">{state?.usage.model_calls ?? '-'}</td>
              <td class="number">{formatCost(state?.usage.cost_usd ?? null)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  )
}

/** What a person can do to a running trial. */
export function Controls({ running: { id, state } }: { running: RunningTrial }): VNode {
  const [text, setText] = useState('')
  const [asking, setAsking] = useState(false)
  const [fault, setFault] = useState('')
  const send = async (intervention: Intervention): Promise<void> => {
    setAsking(false)
    try {
      await ask('intervene', {}, { ...intervention, trial: id })
      setText('')
      setFault('')
    } catch (error) {
      setFault(`Not done: ${(error as Error).message}.`)
    }
  }
  const sender = (title: string, interrupt: boolean): VNode => (
    <button type="button" disabled={!text.trim()} onClick={() => send({ kind: 'message', text, interrupt })}>
      {title}
    </button>
  )
  return (
    <section class="card controls" aria-label="Intervene">
      {state?.listening && (
        <textarea
          aria-label="Message to the agent"
          placeholder="Message to the agent"
          rows={2}
          maxLength={MAX_MESSAGE_LENGTH}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      )}
      <div class="toolbar">
        {state?.listening && sender('Interrupt and send', true)}
        {state?.listening && sender('Send after this turn', false)}
        <span class="hint grow">
          A trial that you step into is not benchmark-valid, and is left out of means and gates.
        </span>
        {asking && (
          <button type="button" onClick={() => setAsking(false)}>
            Keep it running
          </button>
        )}
        <button type="button" class="danger" onClick={() => (asking ? send({ kind: 'cancel' }) : setAsking(true))}>
          {asking ? 'Yes, cancel it' : 'Cancel trial'}
        </button>
      </div>
      {fault && <Note>{fault}</Note>}
    </section>
  )
}
