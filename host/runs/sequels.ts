import { InputError } from '../../core/errors.ts';
import { listRuns } from './list.ts';
import type { Wish } from './open.ts';
import { approvingStudy } from './standing.ts';

/** The wish for a canary on the experiment's approved candidate. */
export function asCanary(wish: Wish): Wish {
  const { name } = wish.loaded;
  const study = approvingStudy(wish.projectDir, name);
  if (study) return { ...wish, rule: 'canary', cites: study.id };
  throw new InputError({
    problem: `A canary checks a candidate that a study approved, and ${name} has no such verdict here.`,
    remedy: `\`calibrate history\` shows the runs so far; \`calibrate run ${name}\` starts one.`,
  });
}

/** The wish to add pairs to the experiment's last study. Its rule says whether that study can go on. */
export function asExtension(wish: Wish): Wish {
  const { name } = wish.loaded;
  const last = listRuns(wish.projectDir).findLast(
    ({ run, record }) =>
      record.experiment === name &&
      record.rule === 'study' &&
      record.rehearsal === wish.rehearsal &&
      run.status().state === 'finished',
  );
  if (last && wish.loaded.experiment.rule === 'study') return { ...wish, cites: last.run.id };
  throw new InputError({
    problem: `${name} has no finished study here to extend.`,
    remedy: `\`calibrate run ${name}\` starts a run, or resumes an unfinished one.`,
  });
}
