import type { VNode } from 'preact'
import type { Evaluation, TrialRecord } from '../../contracts/record.ts'
import { SCORE_LOG } from '../../contracts/world.ts'
import { asObject, asText, parseObject } from '../../input/json.ts'
import { formatMetric, formatReward } from '../../text/format.ts'
import { readEnd, readText } from './evidence.ts'
import { Exchange } from './exchange.tsx'
import { Card } from './parts.tsx'
import { hrefWith } from './route.ts'
import { Text, Value } from './text.tsx'
import { useAsync } from './use-async.ts'
import type { Pane } from './use-trial.ts'

const TAIL_BYTES = 6000
const MAX_LOGS = 6
const MAX_PARTS_BYTES = 1_000_000
const VERIFIER_LOG = /^logs\/verifier\/(?!reward\.txt$).*\.(log|txt|out)$/
const AGENT_ERRORS = /^logs\/(?!verifier)(.+\/)?stderr\.log$/

/** Why a trial scored what it did. */
export function Verdict(pane: Pane): VNode {
  const { evaluation, outcome, artefacts, steps = [] } = pane.evidence.record as TrialRecord
  const written = artefacts.filter(({ bytes }) => bytes > 0).map(({ path }) => path)
  const crashed = outcome.model_completion === null && outcome.host_truncation === null
  const lastWords = written.findLast((path) => crashed && AGENT_ERRORS.test(path))
  const logs = written.filter((path) => VERIFIER_LOG.test(path)).slice(0, MAX_LOGS)
  return (
    <>
      {lastWords && (
        <Card title="What the agent printed before it crashed">
          <LogEnd {...pane} path={lastWords} />
        </Card>
      )}
      {written.includes(`logs/${SCORE_LOG}`) ? (
        <WorldScore {...pane} evaluation={evaluation} />
      ) : (
        <Card title="Scores">
          <Scores {...evaluation} />
        </Card>
      )}
      {steps.map((step) => (
        <Card
          key={step.name}
          title={`Step ${step.name}: ${formatReward(step.reward)}`}
          hint={step.output_fault ?? undefined}
        >
          <Scores {...step} />
        </Card>
      ))}
      {logs.length > 0 && (
        <Card title="What the verifier printed">
          {logs.map((path) => (
            <LogEnd key={path} {...pane} path={path} />
          ))}
        </Card>
      )}
      {pane.trial.kind !== 'world' && <Exchange {...pane} />}
    </>
  )
}

/** Each metric with the reason that its scorer gave, and then the rest of the details. */
function Scores({ reward, metrics, details }: Pick<Evaluation, 'reward' | 'metrics' | 'details'>): VNode {
  const values = new Map(Object.entries(metrics ?? {}))
  // Work that broke its verifier has a reward and no metric, and so has a record of the first release.
  if (values.size === 0 && reward !== null) values.set('reward', reward)
  const said = new Map(Object.entries(details ?? {}).filter(([, value]) => typeof asObject(value).reason === 'string'))
  const rest = Object.entries(details ?? {}).filter(([name]) => !said.has(name))
  const names = [...new Set([...values.keys(), ...said.keys()])]
  return (
    <>
      {names.length === 0 && <p class="hint">It was not scored.</p>}
      <dl class="scores">
        {names.map((name) => {
          const value = values.get(name)
          const { reason, ...more } = asObject(said.get(name))
          // A judge's verdict is usually the metric itself.
          if (more.verdict === value) delete more.verdict
          return (
            <div key={name}>
              <dt>
                {name} {value !== undefined && <b>{formatMetric(value)}</b>}
              </dt>
              <dd>
                {typeof reason === 'string' && <Text text={reason} />}
                {Object.keys(more).length > 0 && <Value value={more} />}
              </dd>
            </div>
          )
        })}
      </dl>
      {rest.length > 0 && <Value value={Object.fromEntries(rest)} />}
    </>
  )
}

/** A world whose reward has parts keeps other checks in its details, which may have a "reward" of their own. */
function WorldScore({ evidence, evaluation }: Pane & { evaluation: Evaluation }): VNode {
  const { value } = useAsync(
    async () => parseObject((await readText(evidence, `logs/${SCORE_LOG}`, MAX_PARTS_BYTES)).text),
    [evidence],
  )
  const { explanation, ...parts } = value ?? {}
  const { reward: _, ...checks } = evaluation.details ?? {}
  return (
    <Card title={`Why it scored ${formatReward(evaluation.reward)}`}>
      {asText(explanation) && <p class="answer">{asText(explanation)}</p>}
      {value && <Value value={parts} />}
      <details>
        <summary>The world's other checks</summary>
        <Value value={checks} />
      </details>
    </Card>
  )
}

function LogEnd({ evidence, side, path }: Pane & { path: string }): VNode {
  const { value } = useAsync(() => readEnd(evidence, path, TAIL_BYTES), [evidence, path])
  return (
    <div class="result">
      <a href={hrefWith({ tab: 'files', [`file${side}`]: path })}>{value?.isCut ? `The end of ${path}` : path}</a>
      {value && (
        <div class="ends">
          <Text text={value.text} code whole />
        </div>
      )}
    </div>
  )
}
