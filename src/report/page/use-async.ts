import { useEffect, useState } from 'preact/hooks'

/** What `load` gives, once it has. The last value stays while new inputs load, so that a live view does not flicker. */
export function useAsync<Value>(load: () => Promise<Value>, inputs: unknown[]): { value?: Value; fault?: string } {
  const [state, setState] = useState<{ value?: Value; fault?: string }>({})
  useEffect(() => {
    let wanted = true
    load().then(
      (value) => wanted && setState({ value }),
      (error: Error) => wanted && setState({ fault: error.message }),
    )
    return () => {
      wanted = false
    }
  }, inputs)
  return state
}
