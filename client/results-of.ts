import { describeCause, ExplainedError } from '../core/errors.ts';
import type { Results } from '../core/results.ts';
import type { Run } from '../host/runs/run.ts';

/** A run's results, or why it has none. An older run never stands in for it. */
export function resultsOf(run: Run): Results {
  if (run.record().origin === 'script') {
    throw new ExplainedError({
      problem: `${run.id} holds what benchmark.py left.`,
      remedy: `Read it in ${run.path()}, or give its results.json to \`calibrate decide\`.`,
    });
  }
  const results = run.results();
  if (results) return results;
  const causes = run.status().causes.map(describeCause);
  throw new ExplainedError({
    problem: [`${run.id} is ${run.state()} and has no results.`, ...causes].join(' '),
    remedy: '`calibrate history` lists the other runs.',
  });
}
