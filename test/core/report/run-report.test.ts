import { parseHTML } from 'linkedom';
import { expect, test } from 'vitest';
import { withoutEvidence } from '../../../core/evidence/judge.ts';
import type { Results } from '../../../core/evidence/results.ts';
import { toHtml, type Content } from '../../../core/report/elements.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { runReport } from '../../../core/report/run-report.ts';
import type { TrialRecords } from '../../../core/report/trials.ts';
import { study } from '../../../core/rules/study/rule.ts';
import type { ModelStep, TrialResult } from '../../../core/run/trial.ts';
import { NO_RECORDS } from '../../support/reports.ts';
import { finish, registerStudy, resultOf, tasksNamed } from '../../support/studies.ts';

const CHANGES: Record<string, Partial<TrialResult>> = {
  'medium 2': { passed: false, reason: 'A test failed.', checker_returncode: 1 },
  'medium 3': {
    passed: false,
    reason: 'It reached the turn cap.',
    cli_success: false,
    limit_reached: 'turns',
  },
  'high 4': { kept_from: 'run-0' },
};
const tasks = tasksNamed(3).map((task, n) => ({ ...task, subject: `Subject ${n}` }));
const results: Results = {
  ...finish(study, registerStudy({ tasks }), ({ arm, pair }) => CHANGES[`${arm} ${pair}`] ?? {}),
  surplus: [resultOf({ number: 900, label: '0900_medium', pair: 450, arm: 'medium', task: 'task1' })],
};
const failed = results.trials.find(({ reason }) => reason === 'A test failed.');

const call = {
  kind: 'call',
  subagent: false,
  tool: 'Bash',
  input: 'npm test',
  output: 'printed',
  end: 'done',
} as const;
const records: TrialRecords = {
  ...NO_RECORDS,
  messages: () => ['Mend it.'],
  diff: () => '--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n-old\n--- comment\n+new\n+++count\n',
  steps: async () => [
    call,
    { ...call, input: 'curl', end: 'denied' },
    { kind: 'message', subagent: false, text: 'Mended.' },
  ],
  failedTests: (label) => (label === failed?.label ? [{ test: 'adds', output: 'expected 3, got 4' }] : []),
};

/** Without its charts, which are slow to draw. */
async function pageOf(shown: TrialRecords) {
  const { title, blocks } = runReport(results, shown);
  const html = await renderHtml({ title, blocks: blocks.filter((block) => !('figure' in block)) });
  const { document } = parseHTML(html);
  const button = (pair: number) => document.querySelector(`button[aria-label^="Pair ${pair}:"]`);
  const open = (pair: number) => {
    const data = document.getElementById(button(pair)?.getAttribute('data-pair') ?? '')?.textContent ?? '';
    return (JSON.parse(data) as Content[]).map(toHtml).join('');
  };
  return { html, document, button, open };
}
const page = await pageOf(records);
const markdown = renderMarkdown(runReport(results, { ...records, steps: () => expect.unreachable() }));

test('both forms open with the verdict, the warnings and the figures, and no e-value', () => {
  const text = page.document.querySelector('main')?.textContent ?? '';
  for (const first of [
    markdown.slice(0, markdown.indexOf('\n## ')),
    text.slice(0, text.indexOf('by task')),
  ]) {
    expect(first).toMatch(
      /Switch to medium[^]*only 3 tasks[^]*Pass rate.*100%.*with high.*9\d%.*with medium[^]*90% interval is -\d+ to \+\d[^]*each task solved.*\$100\.00.*\$7\d\.\d\d[^]*cut short 0 trials of high and 1 of medium/,
    );
    expect(first).not.toMatch(/evidence/i);
  }
});

test('a run without valid evidence says why at the top', () => {
  const verdict = withoutEvidence(results.plan, ['The cap was reached.'], results.trials);
  expect(renderMarkdown(runReport({ ...results, verdict }, NO_RECORDS)).split('\n## ')[0]).toContain(
    'The cap was reached.',
  );
});

test('tasks go by subject, and just the pairs that disagree are marked', () => {
  const all = (selector: string) => [...page.document.querySelectorAll(selector)];
  expect(all('.grid tbody th').map((cell) => cell.textContent)).toEqual(
    [0, 1, 2, 1].map((n) => `Subject ${n}`),
  );
  expect(new Set(all('button.disagree').map((button) => button.getAttribute('aria-label')))).toEqual(
    new Set([2, 3].map((pair) => `Pair ${pair}: high passed, medium failed`)),
  );
});

test('a pair holds all that tells why a trial failed, and none of it is in the page until then', () => {
  expect(page.open(2)).toMatch(
    /A test failed\..*adds.*expected 3, got 4.*Mend it\..*Mended\..*>--- a\/f\n\+\+\+ b\/f\n@@ .*<del>-old\n--- comment\n<\/del><ins>\+new\n\+\+\+count\n.*Denied calls.*curl.*Steps.*npm test.*printed/s,
  );
  expect(page.document.querySelector('main')?.textContent).not.toMatch(/printed|expected 3/);
  expect(markdown).toMatch(
    /medium on Subject \d: failed.*\n\nA test failed\.\n\n.*`adds`\n\n```\nexpected 3, got 4/,
  );
});

test('both forms name the limit that cut a trial, kept trials and those that ran ahead', () => {
  for (const text of [page.open(3), markdown]) expect(text).toMatch(/turn cap.*max_turns is 250.*status 0/);
  for (const text of [page.open(4), markdown]) expect(text).toContain('from run-0');
  for (const text of [page.html, markdown])
    expect(text).toMatch(/1 trial .*paid for \(\$70\.00 .*counts for nothing/);
  expect(page.button(4)?.getAttribute('aria-label')).toContain('high passed (kept)');
  expect(page.open(450)).toContain('0900_medium');
});

test('an old run, with none of these files, says what is missing', async () => {
  expect((await pageOf(NO_RECORDS)).open(2)).toMatch(/output was not stored.*No step is stored/);
});

test('steps that outgrow their room are all shown, each cut shorter', async () => {
  const long: ModelStep[] = Array.from({ length: 300 }, () => ({
    ...call,
    output: `${'x'.repeat(7000)}END`,
  }));
  const { open } = await pageOf({
    ...NO_RECORDS,
    steps: async ({ label }) => (label === failed?.label ? long : []),
  });
  expect(open(2).match(/\[…\]\nx+END/g)).toHaveLength(300);
  expect(open(2)).toContain(`raw/${failed?.label}.stream.jsonl`);
});

test('an output that several tests share is shown once, and Markdown has those that HTML folds away', () => {
  const tests = ['a', 'a', 'b', 'c', 'd'].map((output, n) => ({
    test: `test${n}`,
    output: `error ${output}`,
  }));
  const failedTests = (label: string) => (label === failed?.label ? tests : []);
  expect(
    renderMarkdown(runReport(results, { ...NO_RECORDS, failedTests }))
      .match(/test\d|error \w/g)
      ?.join(),
  ).toBe('test0,test1,error a,test2,error b,test3,error c,test4,error d');
});
