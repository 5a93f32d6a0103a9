import type { FileSet } from './file-set.ts'
import { literalPattern } from './path-rewriter.ts'

const DEFAULT_OUTPUT = 'output.md'
const MAX_SENTENCE_LENGTH = 200
const WRITING = /\b(write|save|create|put|store|output|produce|answer|report)/i

/**
 * The file that an instruction asks for. Of the paths that it names and the task does not supply:
 * one called `output.*`, or else the first in a sentence about writing, or else the first.
 */
export function expectedOutput(instruction: string, workdir: string, staged: FileSet): string {
  const paths = new RegExp(`${literalPattern(workdir)}/([\\p{L}\\p{M}\\p{N}_./-]+)`, 'gu')
  const mentions = [...instruction.matchAll(paths)]
    .map(({ 1: path = '', index }) => ({ path: path.replace(/\.+$/, ''), sentence: sentenceUpTo(instruction, index) }))
    .filter(({ path }) => /[^/]\.\w+$/.test(path) && !path.split('/').includes('..') && !staged.has(path))
  const chosen =
    mentions.find(({ path }) => /^output\.\w+$/.test(path)) ??
    mentions.find(({ sentence }) => WRITING.test(sentence)) ??
    mentions[0]
  return chosen?.path ?? DEFAULT_OUTPUT
}

function sentenceUpTo(text: string, end: number): string {
  const sentences = text.slice(Math.max(0, end - MAX_SENTENCE_LENGTH), end).split(/\.\s|\n\n/)
  return sentences.at(-1) ?? ''
}
