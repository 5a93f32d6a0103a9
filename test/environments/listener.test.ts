import { once } from 'node:events'
import { existsSync, realpathSync } from 'node:fs'
import { createServer } from 'node:net'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { listenerCommand } from '../../src/environments/linux/listener.ts'
import { answerTask, createProject, repository, shellAgent } from '../support/project.ts'
import { SANDBOX, skipWithout } from './boxes.ts'

const PERL = '/usr/bin/perl'

test.runIf(existsSync(PERL) && process.arch === 'x64')('Perl opens the ports where it is installed', async () => {
  expect((await listenerCommand([{ host: '::1', port: 2000 }]))[0]).toBe(PERL)
})

test.for([true, false])('a sandbox reaches its listed ports (Perl hidden: %s)', async (isHidden, { skip }) => {
  skipWithout(SANDBOX, skip)
  const servers = ['4', '2'].map((digit) => createServer((socket) => socket.end(digit)))
  const hosts = ['127.0.0.1', '127.0.0.2']
  await Promise.all(servers.map((server, index) => once(server.listen(0, hosts[index]), 'listening')))
  onTestFinished(() => servers.forEach((server) => void server.close()))
  const network = servers.map((server, index) => `${hosts[index]}:${server.address().port}`)
  const script = network.map((address) => `cat </dev/tcp/${address.replace(':', '/')} >>output.md`).join(';')
  const suite = { tasks: ['../tasks'], agents: { a: shellAgent(script, { network }) } }
  const project = createProject({ ...answerTask(), 'suites/s.yaml': suite })
  const hiding = isHidden && existsSync(PERL) ? ['--ro-bind', '/dev/null', realpathSync(PERL)] : []
  const run = [process.execPath, `${repository}/dist/src/cli/main.js`, 'run']
  await execa('bwrap', ['--dev-bind', '/', '/', ...hiding, ...run], { cwd: project.root })
  expect(project.records()[0].evaluation.reward).toBe(1)
})
