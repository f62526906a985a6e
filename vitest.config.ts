import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/**/samples/**'],
    globalSetup: ['test/support/global-setup.ts'],
    setupFiles: ['test/support/isolate.ts'],
    maxWorkers: 2,
    // A ceiling for a hung test on a busy machine, not a measure of speed.
    testTimeout: 240_000,
    hookTimeout: 240_000,
  },
});
