import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { addressOf, type Evidence, readWhole } from './evidence.ts'
import { useAsync } from './use-async.ts'

const PICTURE = /\.(png|jpe?g|gif|webp|avif|bmp|svg)$/i
const MAX_SIDE = 4096

export function isPicture(path: string): boolean {
  return PICTURE.test(path)
}

/** Only its pixels reach the page. An SVG in an image element runs no script, but would once it is opened in a tab. */
export function Picture({ evidence, path }: { evidence: Evidence; path: string }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null)
  const { value: image, fault } = useAsync(() => load(evidence, path), [evidence, path])
  useLayoutEffect(() => {
    if (!image || !canvas.current) return
    const [width, height] = [image.naturalWidth || 600, image.naturalHeight || 400]
    const scale = Math.min(1, MAX_SIDE / Math.max(width, height))
    Object.assign(canvas.current, { width: Math.ceil(width * scale), height: Math.ceil(height * scale) })
    canvas.current.getContext('2d')?.drawImage(image, 0, 0, width * scale, height * scale)
  }, [image])
  if (fault) return <p class="hint">This picture cannot be shown.</p>
  return <canvas ref={canvas} class="picture" role="img" aria-label={path} hidden={!image} />
}

async function load(evidence: Evidence, path: string): Promise<HTMLImageElement> {
  // A browser tells the other formats apart by their bytes.
  const blob = await readWhole(evidence, path, /\.svg$/i.test(path) ? 'image/svg+xml' : 'image/png')
  const image = new Image()
  image.src = blob ? await dataUrlOf(blob) : addressOf(evidence.id, path)
  await image.decode()
  return image
}

function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(String(reader.result))
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(blob)
  })
}
