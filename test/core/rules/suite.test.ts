import { expect, it } from 'vitest';
import { forecastRun } from '../../../core/forecast/forecast.ts';
import { describeGrading } from '../../../core/rules/suite.ts';
import { warningsAbout } from '../../../core/evidence/judge.ts';
import type { PlannedTask } from '../../../core/experiment/plan.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { quick } from '../../../core/rules/quick/rule.ts';
import { study } from '../../../core/rules/study/rule.ts';
import { NO_RECORDS } from '../../support/reports.ts';
import { asPast, draftOf, finish, registerStudy, tasksNamed, type World } from '../../support/studies.ts';

const oneHardPair: World = ({ pair }) => ({ passed: pair !== 3 });
const tasksWith = (changes: Partial<PlannedTask>, count = 10) =>
  tasksNamed(count).map((task) => ({ ...task, ...changes }));
const warningsOn = (tasks: PlannedTask[]) =>
  warningsAbout(finish(study, registerStudy({ tasks }), oneHardPair));

it('has nothing to say of ten tasks that catch a cheat and are sometimes failed', () => {
  expect(warningsOn(tasksNamed(10))).toEqual([]);
});

it.each<[PlannedTask[], RegExp]>([
  [tasksNamed(9), /only 9 tasks/],
  [tasksWith({ catches_cheats: false }), /10 of 10 tasks cannot catch a cheat.*tasks mine/],
  [
    tasksWith({ catches_cheats: false, prompt_kind: 'failing-tests', subject: 'Fix it' }),
    /"Fix it".*No test is hidden/,
  ],
])('warns of a poor suite before spending and after (%#)', (tasks, warning) => {
  expect(warningsOn(tasks)).toEqual([expect.stringMatching(warning)]);
  expect(forecastRun(registerStudy({ tasks }), []).warnings).toContainEqual(expect.stringMatching(warning));
});

it('warns of tasks that both arms always pass, unless the model was scripted', () => {
  const easy = finish(study, registerStudy());
  const warning = expect.stringContaining('passed these tasks every time');
  expect(warningsAbout(easy)).toEqual([warning]);
  expect(forecastRun(registerStudy(), [asPast(easy)]).warnings).toContainEqual(warning);
  const others = tasksNamed(20).slice(10);
  expect(forecastRun(registerStudy({ tasks: others }), [asPast(easy)]).warnings).not.toContainEqual(warning);
  expect(warningsAbout(finish(study, registerStudy({ rehearsal: true })))).toEqual([]);
});

it('leaves the smoke test alone', () => {
  const plan = {
    ...draftOf({ rule: 'quick', tasks: tasksNamed(1) }),
    terms: { task: 'task0', criterion: '' },
  };
  expect([...warningsAbout(finish(quick, plan)), ...forecastRun(plan, []).warnings]).toEqual([]);
});

it('puts warnings at the top of the report, which names tasks by subject and says how they were graded', () => {
  const tasks = tasksWith({ subject: 'Add retries', prompt_kind: 'session', other_tests: 'related' }, 2);
  const results = finish(study, registerStudy({ tasks }), oneHardPair);
  const text = renderMarkdown(runReport(results, NO_RECORDS));
  expect(text.slice(0, text.indexOf('\n## '))).toContain('only 2 tasks');
  expect(text).toMatch(
    /\| Add retries \|[^]*only those other tests that are related[^]*2 changes from your history/,
  );
  expect(text).not.toContain('task0');
});

it('says that doctests are not among the tests of a Rust task', () => {
  const says = (file: string) =>
    describeGrading(
      tasksWith({ other_tests: 'all', breaks: [{ file, from: null, to: null, fails: [] }] }, 2),
    ).join();
  expect(says('src/lib.rs')).toContain('doctests are not among');
  expect(says('a.py')).not.toContain('doctests');
});
