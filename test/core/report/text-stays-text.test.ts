import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parseHTML } from 'linkedom';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect, test } from 'vitest';
import { Results } from '../../../core/evidence/results.ts';
import { hanging, oneLine, printable } from '../../../core/printable.ts';
import { renderCsv } from '../../../core/report/csv.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { parkedReport } from '../../../core/report/parked.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { unifiedDiff } from '../../../core/tasks/unified-diff.ts';

const HOSTILE = '=1+1 <script>alert(1)</script> | [link](x) `\n# heading \u001B[2J \u009B2J';
const stored = Results.parse(
  JSON.parse(readFileSync(new URL('../evidence/samples/results.json', import.meta.url), 'utf8')),
);
const results: Results = {
  ...stored,
  trials: stored.trials.map((trial) => ({ ...trial, task: HOSTILE, passed: false, reason: HOSTILE })),
  controls: [{ name: HOSTILE, holds: true, detail: HOSTILE }],
  verdict: { ...stored.verdict, reasons: [HOSTILE] },
};
const report = runReport(results, {
  diff: () => HOSTILE,
  exchanges: () => [],
  messages: () => [HOSTILE],
  steps: async () => [
    { kind: 'call', subagent: false, tool: HOSTILE, input: HOSTILE, output: HOSTILE, end: 'denied' },
  ],
  failedTests: () => [{ test: HOSTILE, output: HOSTILE }],
});

test('in HTML', async () => {
  const html = await renderHtml(report);
  expect(html).toContain('alert(1)');
  expect(html).not.toContain('<script>alert');
  const { document } = parseHTML(html);
  const [data, script, ...others] = document.querySelectorAll('script');
  expect(others).toEqual([]);
  expect(data?.textContent).not.toContain('<');
  expect(JSON.parse(data?.textContent ?? '')[0]).toContain('<script>alert(1)</script>');
  const hash = createHash('sha256')
    .update(script?.textContent ?? '')
    .digest('base64');
  expect(html).toContain(`default-src 'none'; script-src 'sha256-${hash}';`);
});

test('in Markdown', () => {
  const markdown = renderMarkdown(report);
  expect(JSON.stringify(fromMarkdown(markdown))).not.toMatch(/"type":"(html|link)"|"value":"heading/);
  expect(
    markdown
      .split('\n')
      .find((line) => line.startsWith('| =1+1'))
      ?.split(/(?<!\\)\|/),
  ).toHaveLength(5);
});

test('in a spreadsheet', () => {
  expect(renderCsv(results)).toContain(`,'=1+1`);
  expect(renderCsv(results)).not.toMatch(/,"?=1/);
});

test('in a terminal', () => {
  expect(printable('a\u001B[2Jb\rc\u0007\nd')).toBe('abc\nd');
});

test('no file holds a control character or a forged line', async () => {
  const files = [
    renderCsv(results),
    renderMarkdown({ title: HOSTILE, blocks: [{ paragraph: HOSTILE }, { list: [{ code: HOSTILE }] }] }),
    renderMarkdown(parkedReport(results, [{ problem: HOSTILE, remedy: HOSTILE }], true)),
    unifiedDiff(HOSTILE, null, 'text\n'),
    unifiedDiff(HOSTILE, null, '\0'),
  ];
  for (const file of files) expect(file).not.toMatch(/[^\P{Cc}\n]|^# heading/mu);
  expect(await renderHtml(report)).not.toMatch(/[^\P{Cc}\n]/u);
});

test('a control character cannot hide the end of a code block', () => {
  const markdown = renderMarkdown({ title: 'Diff', blocks: [{ code: '``\u0007`\n# heading' }] });
  expect(fromMarkdown(markdown).children.map(({ type }) => type)).toEqual(['heading', 'code']);
});

test('a name is spelled out on one line, and quoted output is indented', () => {
  expect(oneLine('é\nb\u001B[2J\u009B\u2028')).toBe(String.raw`é\nb\u001b[2J\u009b\u2028`);
  expect(hanging('Ended:\n    one\nDECISION: X\u2028DECISION: Y')).toBe(
    'Ended:\n    one\n    DECISION: X DECISION: Y',
  );
});
