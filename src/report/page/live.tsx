import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { type Intervention, MAX_MESSAGE_LENGTH, type RunningTrial } from '../../contracts/control.ts'
import { formatCost, formatSeconds } from '../../text/format.ts'
import type { Live } from '../page-data.ts'
import { Badge, Card, Figures, Note } from './parts.tsx'
import { href } from './route.ts'
import { ask } from './server.ts'

export function LiveTrials({ live: { planned, done, spent_usd, running, silent } }: { live: Live }): VNode {
  // A total of 0 may only mean that no cost is known.
  const spent = spent_usd > 0 ? ` · ${formatCost(spent_usd)} spent` : ''
  return (
    <Card
      title={silent ? 'When it last answered' : 'Running now'}
      hint={planned > 0 ? `${done} of ${planned} done${spent}` : undefined}
    >
      {silent && (
        <Note>
          The run's process is there, and does not answer. If it was suspended, as by Ctrl-Z, it goes on once it is
          continued.
        </Note>
      )}
      <progress max={planned} value={done} aria-label="Trials done" />
      <Figures
        head={['Trial', 'Time', 'Model calls', 'Cost']}
        rows={running.map(({ id, seconds, state, intervened }) => [
          <>
            <a href={href({ trial: id })}>{id}</a> {intervened && <Badge tone="warn">intervened</Badge>}
          </>,
          formatSeconds(seconds),
          state?.usage.model_calls ?? '-',
          formatCost(state?.usage.cost_usd ?? null),
        ])}
      />
    </Card>
  )
}

/** What a person can do to a running trial. */
export function Controls({ running: { id, state }, disabled }: { running: RunningTrial; disabled?: boolean }): VNode {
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
    <button type="button" disabled={!text.trim()} onClick={once(() => send({ kind: 'message', text, interrupt }))}>
      {title}
    </button>
  )
  return (
    <fieldset class="card controls" aria-label="Intervene" disabled={disabled}>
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
          <button type="button" class="danger" onClick={once(() => send({ kind: 'cancel' }))}>
            Yes, cancel it
          </button>
        )}
        {/* The same button takes the question back, so a second press cannot confirm it. */}
        <button type="button" class={asking ? undefined : 'danger'} onClick={once(() => setAsking(!asking))}>
          {asking ? 'Keep it running' : 'Cancel trial'}
        </button>
      </div>
      {fault && <Note>{fault}</Note>}
    </fieldset>
  )
}

/** Passes over the second click of a double click. */
function once(act: () => void): (event: MouseEvent) => void {
  return ({ detail }) => {
    if (detail <= 1) act()
  }
}
