import { ExplainedError } from '../../core/errors.ts';
import { ruleNamed } from '../../core/rules/index.ts';
import type { Wish } from '../runs/open.ts';
import type { Run } from '../runs/run.ts';
import { asCanary } from '../runs/sequels.ts';
import { approvingStudy } from '../runs/standing.ts';

/** The run that a change calls for. Repeating a study until it wins would void its guarantee, so none ever is. */
export function recalibrationFor(wish: Wish, standing: Run | undefined): Wish | undefined {
  const { name, experiment } = wish.loaded;
  if (!standing && !ruleNamed(experiment.rule).smokeTest) {
    throw new ExplainedError({
      problem: `${name} has no verdict to watch yet.`,
      remedy: `Run \`calibrate run ${name}\` first.`,
    });
  }
  if (experiment.rule !== 'study') return wish;
  return approvingStudy(wish.projectDir, name) && asCanary(wish);
}
