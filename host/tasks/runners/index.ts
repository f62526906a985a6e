import type { RunnerName } from '../../../core/tasks/task-file.ts';
import { nodeTest } from './node-test.ts';
import type { Runner } from './runner.ts';
import { unittest } from './unittest.ts';

export const RUNNERS: Record<RunnerName, Runner> = { unittest, 'node-test': nodeTest };
