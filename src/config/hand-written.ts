export const HAND_WRITTEN_GLOB = '**/*.aec.{ts,mts,js,mjs}'

export function isHandWritten(file: string): boolean {
  return /\.aec\.m?[jt]s$/.test(file)
}
