import { minedCommits } from '../../host/tasks/making/mine.ts';
import type { Invocation } from '../action.ts';
import { makeTasks } from '../make-tasks.ts';

export default function mineTasks(invocation: Invocation): Promise<number> {
  return makeTasks(minedCommits, invocation);
}
