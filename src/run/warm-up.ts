import { setFlagsFromString } from 'node:v8'
import { scratchRoot } from '../environments/scratch.ts'
import { startThreads } from '../files/off-thread.ts'

/** Readies a process that is ours to tune for many trials. The sooner it is called, the more it saves. */
export function warmUp(): void {
  // Node 20 spends a tenth of a quick trial on optimising code that is only lukewarm. Later versions have no such flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=400000')
  // These start the launcher and a thread for file work, which then boot on other cores.
  scratchRoot()
  startThreads()
}
