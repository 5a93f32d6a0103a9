/** Where in a user's file something stands. Lines and columns count from 1. */
export interface Place {
  file?: string
  line?: number
  column?: number
}

export interface Fault extends Place {
  message: string
}
