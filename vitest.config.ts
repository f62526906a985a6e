import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { defineConfig } from 'vitest/config';

const files = globSync('test/**/*.test.ts', {
  cwd: import.meta.dirname,
  ignore: 'test/**/samples/**',
  absolute: true,
});
const mocks = (file: string) => readFileSync(file, 'utf8').includes('vi.mock(');

const common = {
  setupFiles: ['test/support/isolate.ts'],
  // A ceiling for a hung test on a busy machine, not a measure of speed.
  testTimeout: 240_000,
  hookTimeout: 240_000,
};

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // One more than two cores need, since many tests wait for a timer of the product's.
    maxWorkers: 3,
    projects: [
      // Loading the libraries takes longer than most files' tests, so files share a process.
      { test: { ...common, name: 'shared', isolate: false, include: files.filter((file) => !mocks(file)) } },
      // A mocked module would outlast its file there.
      { test: { ...common, name: 'apart', include: files.filter(mocks) } },
    ],
  },
});
