import { explain } from '../../core/errors.ts';
import type { Results } from '../../core/results.ts';
import { listRuns } from '../runs/list.ts';
import { approvingStudy, standingRun } from '../runs/standing.ts';

/** The project's standing verdicts that come from a study, less those that a canary has revoked. */
export function standingStudies(projectDir: string, problems: string[]): Results[] {
  try {
    const studies = listRuns(projectDir).filter(({ record }) => record.rule === 'study');
    return [...new Set(studies.map(({ record }) => record.experiment))]
      .flatMap((experiment) => {
        const standing = standingRun(projectDir, experiment);
        const run = standing?.status().summary?.approved ? approvingStudy(projectDir, experiment) : standing;
        return run?.results() ?? [];
      })
      .filter(({ plan }) => plan.rule === 'study');
  } catch (error) {
    problems.push(`${explain(error).causes[0]?.problem} No saving is projected.`);
    return [];
  }
}
