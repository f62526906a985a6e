import { parseHTML } from 'linkedom';
import { expect, it } from 'vitest';
import { renderHtml } from '../../../../core/report/html.ts';
import { renderMarkdown } from '../../../../core/report/markdown.ts';
import { style } from '../../../../core/rules/style/rule.ts';
import {
  numbered,
  plannedTask,
  playStyle,
  styleArm,
  stylePlan,
  type Answer,
} from '../../../support/style.ts';

const HOSTILE = '<script>alert(1)</script>';
const trialOutput = {
  diff: () => '-old\n+new',
  exchanges: () =>
    Array.from({ length: 2 }, () => ({ texts: [`Sure! It might be ${HOSTILE}.`], toolCalls: [] })),
};
const plan = stylePlan(
  { prompts: [...numbered(11), HOSTILE], sequences: numbered(4).map((text) => [text, 'And then?']) },
  {
    candidates: [styleArm('mine', `Be concise. ${HOSTILE}`)],
    tasks: ['toolshed', 'invoice'].map(plannedTask),
  },
);
const answer: Answer = ({ mine, index, kind }) =>
  mine && index === 3 && kind === 'prompt'
    ? 'failed'
    : { words: mine ? 50 : 100, bold: mine === (index % 2 === 0) ? 0 : 9 };
const results = playStyle(plan, answer);
const reportOf = (changes = {}) => ({
  title: 'Style',
  blocks: style.report({ ...results, ...changes }, trialOutput),
});

it('draws intervals and drift, and marks the replies side by side', async () => {
  const { document } = parseHTML(await renderHtml(reportOf()));
  const texts = (selector: string) =>
    [...document.querySelectorAll(selector)].map((node) => node.textContent);
  expect(texts('figure:has(svg) figcaption').map((text) => /interval|by turn/.exec(text)?.[0])).toEqual([
    ...Array(2).fill('interval'),
    ...Array(4).fill('by turn'),
  ]);
  expect(new Set(texts('.columns blockquote mark.hedge'))).toEqual(new Set(['might']));
  expect(texts('.columns blockquote mark.preamble')).toHaveLength(2 * (12 + 4 * 2));
  expect(texts('.columns .callout')).toEqual(['Left out. It reached the turn cap.']);
  expect(texts('script')).toEqual([]);
  expect(document.body.innerHTML).not.toContain('NaN');
});

it('marks what is exploratory, underpowered and visible, next to the pass rate', () => {
  const markdown = renderMarkdown(reportOf());
  expect(markdown).toMatch(
    /Primary counters[^]*`words` \| \*\*changed\*\* \| 100 \| 50 \| -50[^]*Exploratory counters[^]*`bold` \| [^|]*underpowered/,
  );
  expect(markdown).toContain('Only visible counters moved (words)');
  expect(markdown).toContain('| **Passed** | **1 of 1** | **1 of 1** |');
});

it.each([0, 1, 3, 20])('reads nothing from a run that stopped after %i trials', async (count) => {
  const report = reportOf({
    trials: results.trials.slice(0, count),
    verdict: { ...results.verdict, valid: false },
  });
  expect(renderMarkdown(report)).not.toMatch(/\| \**(changed|equivalent)|Only visible/);
  expect(await renderHtml(report)).not.toMatch(/NaN|undefined|Infinity/);
});
