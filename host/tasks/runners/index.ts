import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import { cargo } from './cargo.ts';
import { go } from './go.ts';
import { bun, jest, mocha, nodeTest, vitest } from './javascript.ts';
import { junit } from './junit.ts';
import { django, pytest, unittest } from './python.ts';
import type { Runner } from './runner.ts';

export const RUNNERS: Record<RunnerName, Runner> = {
  unittest,
  'node-test': nodeTest,
  pytest,
  django,
  vitest,
  jest,
  mocha,
  bun,
  go,
  cargo,
  junit,
};
