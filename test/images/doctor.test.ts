import { symlinkSync } from 'node:fs'
import { afterEach, expect, test, vi } from 'vitest'
import which from 'which'
import { imageObstacles } from '../../src/environments/image/build/obstacles.ts'
import { asOrdinaryUser, needsImages } from '../support/images.ts'
import { createProject, repository } from '../support/project.ts'

afterEach(() => vi.unstubAllGlobals())
const onImages = ({ stdout }) => JSON.parse(stdout).checks.filter(({ subject }) => subject === 'images')

test('doctor names the engine, or why there is none', async ({ skip }) => {
  const env = await needsImages(skip)
  const project = createProject({ 'bin/docker': '#!/bin/sh\nexit 1\n' })
  const doctor = async (engine: string) =>
    onImages(
      await project.aec(['doctor', '--json'], {
        ...env,
        PATH: `${project.path('bin')}:${process.env.PATH}`,
        AEC_IMAGE_ENGINE: engine,
      }),
    )
  const [usual, stopped, unknown] = await Promise.all(['', 'docker', 'kaniko'].map(doctor))
  expect(usual).toEqual([{ status: 'ok', subject: 'images', message: `built by podman, kept in ${env.AEC_CACHE_DIR}` }])
  expect(stopped).toMatchObject([{ status: 'warning', message: expect.stringContaining('daemon does not answer') }])
  expect(unknown).toMatchObject([
    { status: 'warning', message: expect.stringContaining('must be docker, podman or buildah') },
  ])
})

test('doctor gives an ordinary user the fix for each missing program', async ({ skip }) => {
  const project = createProject({ 'bin/.keep': '' })
  symlinkSync(process.execPath, project.path('bin/node'))
  const user = await asOrdinaryUser(skip, project)
  const doctor = [process.execPath, `${repository}/dist/src/cli/main.js`, 'doctor', '--json']
  const fixes = async (...through: string[]) => {
    const [program, ...args] = [...through, ...doctor]
    const found = onImages(await user.run(program, args, { PATH: project.path('bin'), AEC_IMAGE_ENGINE: '' }))
    return found.map(({ message }) => /apt-get install (\S+)$/.exec(message)?.[1] ?? message)
  }
  expect(await fixes()).toEqual(['podman'])
  const hide = ['--dev-bind', '/', '/', '--ro-bind', '/dev/null', which.sync('newuidmap')]
  expect(await fixes(which.sync('bwrap'), ...hide)).toEqual(['podman', 'uidmap'])
  expect(onImages(await user.aec(['doctor', '--json']))).toMatchObject([{ status: 'ok' }])
})

test('on macOS, images need Linux', async () => {
  vi.stubGlobal('process', { ...process, platform: 'darwin' })
  expect(await imageObstacles()).toEqual([expect.stringMatching(/^images need Linux/)])
})
