import { plural } from '../../core/text.ts';
import type { RunContext } from '../runs/context.ts';

/** Breaks each task, and proves that its control passes and that it fails exactly the named tests. */
export async function makeFixture(context: RunContext): Promise<{ tasks: number; failures: number }> {
  const { run, plan, signal } = context;
  let failures = 0;
  for (const { name } of plan.tasks) {
    if (plan.tasks.length > 1) run.announce(`make fixture: ${name}`);
    failures += (await (await context.task(name)).prove(signal)).failing.length;
  }
  const broken = plan.tasks.filter(({ graded }) => graded).length;
  const across = broken > 1 ? ` in ${plural(broken, 'task')}` : '';
  if (broken > 0)
    run.tell({
      kind: 'marker',
      text: `BROKEN FIXTURE READY: exactly ${plural(failures, 'failure')}${across}`,
    });
  return { tasks: plan.tasks.length, failures };
}
