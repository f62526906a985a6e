import type { RunnerName } from '../../../core/tasks/runner-names.ts';
import { junit } from './junit.ts';
import { nodeTest } from './node-test.ts';
import { pytest } from './pytest.ts';
import type { Runner } from './runner.ts';
import { unittest } from './unittest.ts';
import { vitest } from './vitest.ts';

export const RUNNERS: Record<RunnerName, Runner> = { unittest, 'node-test': nodeTest, pytest, vitest, junit };
