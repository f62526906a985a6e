// Apart from the schema, so that `--help` can list them without loading it.
export const RUNNER_NAMES = [
  'unittest',
  'node-test',
  'pytest',
  'django',
  'vitest',
  'jest',
  'mocha',
  'bun',
  'go',
  'cargo',
  'junit',
] as const;
export type RunnerName = (typeof RUNNER_NAMES)[number];
