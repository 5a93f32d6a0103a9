import { existsSync } from 'node:fs'
import which from 'which'
import type { Isolation } from '../../contracts/isolation.ts'
import { messageOf } from '../../input/errors.ts'
import { readProc } from '../launcher/processes.ts'
import { selfTest } from '../self-test.ts'
import { viewOf } from '../view/index.ts'
import { openLinuxBox } from './box.ts'

const SETTINGS = [
  { key: 'kernel/apparmor_restrict_unprivileged_userns', bad: '1', good: '0' },
  { key: 'kernel/unprivileged_userns_clone', bad: '0', good: '1' },
  { key: 'user/max_user_namespaces', bad: '0', good: '15000' },
]

export const platform: NodeJS.Platform = 'linux'

export async function start(): Promise<Isolation> {
  const bwrap = await which('bwrap', { nothrow: true })
  if (!bwrap) throw new Error('bubblewrap is not installed. Install it: sudo apt-get install bubblewrap')
  const isolation: Isolation = {
    mode: 'linux_sandbox',
    sealed: true,
    mapsPaths: true,
    open: async (policy) => openLinuxBox(bwrap, policy, await viewOf(policy)),
  }
  await selfTest(isolation).catch((error) => {
    throw new Error(`${messageOf(error)}\n${remedies().join('\n')}`)
  })
  return isolation
}

function remedies(): string[] {
  const command = ({ key, good }: (typeof SETTINGS)[number]) => `sudo sysctl -w ${key.replace('/', '.')}=${good}`
  const wrong = SETTINGS.filter(({ key, bad }) => readProc(`sys/${key}`).trim() === bad)
  const container =
    '--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined'
  if (wrong.length > 0) return wrong.map((setting) => `This system limits user namespaces. Run: ${command(setting)}`)
  const contained = ['/.dockerenv', '/run/.containerenv'].some(existsSync)
  return [
    `${contained ? 'This is a container. Start' : 'In a container, start'} it with: docker run ${container}`,
    ...SETTINGS.slice(0, 1).map((setting) => `On Ubuntu, allow user namespaces on the host: ${command(setting)}`),
  ]
}
