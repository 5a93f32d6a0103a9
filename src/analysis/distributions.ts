import { createRequire } from 'node:module'

/** jStat ships no types. */
interface JStat {
  normal: { inv(p: number, mean: number, sd: number): number; cdf(x: number, mean: number, sd: number): number }
  studentt: { inv(p: number, df: number): number; cdf(x: number, df: number): number }
}

const require = createRequire(import.meta.url)
const { normal, studentt }: JStat = require('jstat')

export function normalQuantile(p: number): number {
  return normal.inv(p, 0, 1)
}

export function normalCdf(x: number): number {
  return normal.cdf(x, 0, 1)
}

/** A tag with thousands of values asks for the same few again and again, and each takes a search. */
const tQuantiles = new Map<string, number>()

export function tQuantile(p: number, df: number): number {
  const key = `${p} ${df}`
  const quantile = tQuantiles.get(key) ?? studentt.inv(p, df)
  tQuantiles.set(key, quantile)
  return quantile
}

export function tCdf(x: number, df: number): number {
  return studentt.cdf(x, df)
}
