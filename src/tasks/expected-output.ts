import type { FileSet } from './file-set.ts'

const DEFAULT_OUTPUT = 'output.md'
const WRITING = /\b(write|save|create|put|store|output|produce|answer|report)/i

/**
 * The file that an instruction asks for. Of the paths that it names and the task does not supply:
 * one called `output.*`, or else the first in a sentence about writing, or else the first.
 */
export function expectedOutput(instruction: string, workdir: string, staged: FileSet): string {
  const mentions = [...instruction.matchAll(new RegExp(`${workdir}/([\\p{L}\\p{N}_./-]+)`, 'gu'))]
    .map(({ 1: path = '', index }) => ({
      path: path.replace(/\.+$/, ''),
      sentence:
        instruction
          .slice(Math.max(0, index - 200), index)
          .split(/\.\s|\n\n/)
          .at(-1) ?? '',
    }))
    .filter(({ path }) => /[^/]\.\w+$/.test(path) && !path.split('/').includes('..') && !staged.has(path))
  const chosen =
    mentions.find(({ path }) => /^output\.\w+$/.test(path)) ??
    mentions.find(({ sentence }) => WRITING.test(sentence)) ??
    mentions[0]
  return chosen?.path ?? DEFAULT_OUTPUT
}
