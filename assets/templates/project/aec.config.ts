import { defineConfig } from 'vitest-aec'

export default defineConfig({
  include: ['suites/**/*.{yaml,yml}'],
  concurrency: 4,
})
