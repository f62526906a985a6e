import { parseHTML } from 'linkedom';
import { expect, it } from 'vitest';
import type { Results } from '../../../../core/evidence/results.ts';
import { renderHtml } from '../../../../core/report/html.ts';
import { renderMarkdown } from '../../../../core/report/markdown.ts';
import { runReport } from '../../../../core/report/run-report.ts';
import { study } from '../../../../core/rules/study/rule.ts';
import type { StudyTerms } from '../../../../core/rules/study/terms.ts';
import { NO_RECORDS } from '../../../support/reports.ts';
import { always, armAt, finish, registerStudy, where } from '../../../support/studies.ts';

const reportOf = (results: Results<StudyTerms>) => ({
  title: 'Study',
  blocks: study.report(results, { diff: () => '', exchanges: () => [] }),
});

it('gives the saving with its interval, the evidence and a row for each task', () => {
  const text = renderMarkdown(
    reportOf(
      finish(
        study,
        registerStudy(),
        where('medium', (n) => n === 3, { passed: false }),
      ),
    ),
  );
  expect(text).toMatch(/typical saving on a task was \*\*30%\*\* \(90% interval 2\d% to 3\d%\)/);
  expect(text).toContain('$2730.00 against $3900.00');
  expect(text).toContain("| passes within 15 points of the baseline's rate | 20.2 | yes |");
  expect(text).toContain('only high passed: 1 of 39. That only medium passed: 0');
  expect(text.match(/^\| task\d /gm)).toHaveLength(10);
  expect(text).toMatch(/\*\*All\*\* \| 39 \| 39\s→\s38 /);
});

it('leads with the command that makes the switch', () => {
  const text = renderMarkdown(runReport(finish(study, registerStudy({ experiment: 'mine' })), NO_RECORDS));
  expect(text.slice(0, text.indexOf('\n## '))).toContain('To switch, run `calibrate apply mine`.');
});

it('draws three charts for each candidate, and keeps names as text', async () => {
  const plan = registerStudy({ candidates: [armAt('medium'), armAt('low', { name: '<script>' })] });
  const { document } = parseHTML(await renderHtml(reportOf(finish(study, plan))));
  expect(document.querySelectorAll('figure .wide svg')).toHaveLength(6);
  expect(document.querySelector('script')).toBeNull();
});

it('reports a run that ended after any number of trials, or with no usage', async () => {
  const unknown = { turns: null, cost_estimate_usd: null };
  for (const results of [
    finish(study, registerStudy()),
    finish(study, registerStudy(), where('high', always, unknown)),
  ])
    for (const count of [0, 1, 2, 5]) {
      const page = await renderHtml(reportOf({ ...results, trials: results.trials.slice(0, count) }));
      expect(page).not.toMatch(/NaN|Infinity|undefined/);
    }
});
