const KEY = 'aec-theme'

/** A browser may refuse storage to a page from disk. The choice then lasts as long as the page. */
function remember(use: (storage: Storage) => void): void {
  try {
    use(localStorage)
  } catch {
    // The system's colours stand in.
  }
}

export function restoreTheme(): void {
  remember((storage) => {
    document.documentElement.style.colorScheme = storage.getItem(KEY) ?? ''
  })
}

/** Switching back to the system's colours follows the system again. */
export function switchTheme(): void {
  const { style } = document.documentElement
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const next = (style.colorScheme || system) === 'dark' ? 'light' : 'dark'
  style.colorScheme = next === system ? '' : next
  remember((storage) => storage.setItem(KEY, style.colorScheme))
}
