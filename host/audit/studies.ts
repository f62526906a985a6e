import { explain } from '../../core/errors.ts';
import type { Results } from '../../core/results.ts';
import { listRuns, standingRun } from '../runs/list.ts';
import { approvingStudy } from '../runs/sequels.ts';

/** The project's standing verdicts that come from a study, less those that a canary has revoked. */
export function standingStudies(projectDir: string, problems: string[]): Results[] {
  try {
    const studies = listRuns(projectDir).filter(({ record }) => record.rule === 'study');
    return [...new Set(studies.map(({ record }) => record.experiment))]
      .flatMap(
        (experiment) =>
          (approvingStudy(projectDir, experiment) ?? standingRun(projectDir, experiment))?.results() ?? [],
      )
      .filter(({ plan }) => plan.rule === 'study');
  } catch (error) {
    problems.push(`${explain(error).causes[0]?.problem} No saving is projected.`);
    return [];
  }
}
