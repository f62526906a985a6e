import { readFileSync } from 'node:fs';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect, test } from 'vitest';
import { renderCsv } from '../../../core/report/csv.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { Results } from '../../../core/results.ts';
import { printable } from '../../../core/text.ts';

const HOSTILE = '=1+1 <script>alert(1)</script> | [link](x) `\n# heading \u001B[2J';
const stored = Results.parse(
  JSON.parse(readFileSync(new URL('../evidence/samples/results.json', import.meta.url), 'utf8')),
);
const results: Results = {
  ...stored,
  trials: stored.trials.map((trial) => ({ ...trial, task: HOSTILE, reason: HOSTILE })),
  controls: [{ name: HOSTILE, holds: true, detail: HOSTILE }],
  verdict: { ...stored.verdict, reasons: [HOSTILE] },
};
const report = runReport(results, { diff: () => HOSTILE, exchanges: () => [] });

test('in HTML', async () => {
  const html = await renderHtml(report);
  expect(html).toContain('alert(1)');
  expect(html).not.toContain('<script');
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
  expect(renderCsv(results)).toContain(`"'=1+1`);
  expect(renderCsv(results)).not.toMatch(/,"?=1/);
});

test('in a terminal', () => {
  expect(printable('a\u001B[2Jb\rc\u0007\nd')).toBe('abc\nd');
});
