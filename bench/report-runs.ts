// Made-up runs for bench/report.ts. Their arms have neutral names, since no model did any of this.
import type { Results } from '../core/evidence/results.ts';
import { compare } from '../core/rules/compare/rule.ts';
import { study } from '../core/rules/study/rule.ts';
import type { TrialResult } from '../core/run/trial.ts';
import { registerLadder } from '../test/support/ladders.ts';
import { streamLines } from '../test/support/reports.ts';
import {
  armAt,
  finish,
  limitsWith,
  registerStudy,
  tasksNamed,
  type Draft,
  type World,
} from '../test/support/studies.ts';

export const HOSTILE = `</script><script>ran=1</script><!--<img src=x onerror="ran=1"><a href=x>${'W'.repeat(90)}`;

const SUBJECTS = [
  'Round the tax once for each invoice',
  'Retry a refund after a timeout',
  'Keep the currency of a credit note',
  'Accept dates without a time zone',
  'Page through more than 100 orders',
  'Refuse a negative quantity',
  'Sort statements by due date',
  'Escape commas in the export',
  'Apply a coupon before shipping',
  'Close the file when parsing fails',
];

function draft(extra: string): Partial<Draft> {
  return {
    rehearsal: true,
    baseline: armAt('high', { name: 'mine' }),
    tasks: tasksNamed(10).map((task, n) => ({ ...task, subject: `${SUBJECTS[n]}${extra}` })),
  };
}

const world: World = ({ arm, pair }) => {
  const passed = (pair + arm.length) % 11 !== 0;
  return {
    passed,
    reason: passed ? null : '1 test did not pass: rounds the tax once.',
    checker_returncode: passed ? 0 : 1,
    cost_estimate_usd: (arm === 'mine' ? 3 : 12 / arm.length) + (pair % 5) / 10,
    ...(arm === 'mine' && pair < 5 && { kept_from: 'an-earlier-run' }),
  };
};

export function smallStudy(extra = ''): Results {
  const candidates: Draft['candidates'] = [armAt('medium', { name: 'cheaper' })];
  return finish(study, registerStudy({ ...draft(extra), candidates }), world);
}

export function ladderOf400(): Results {
  const named = (name: string) => armAt('low', { name });
  const candidates: Draft['candidates'] = [named('second'), named('cheaper'), named('cheapest')];
  const limits = limitsWith({ max_pairs: 100, max_cost_usd: 1e6 });
  return finish(compare, registerLadder({}, { ...draft(''), candidates, limits }), world);
}

/** Settings with long names, several of which come out alike. */
export function crowdedLadder(): Results {
  const names = [
    'medium',
    'low',
    'opus-high',
    'opus-medium',
    'sonnet-medium',
    'lean-instructions',
    'without-any-skills',
  ];
  const [first = armAt('low'), ...others] = names.map((name) => armAt('low', { name }));
  const limits = limitsWith({ max_pairs: 12, max_cost_usd: 1e6 });
  return finish(compare, registerLadder({}, { ...draft(''), candidates: [first, ...others], limits }), world);
}

const SOURCE = Array.from(
  { length: 70 },
  (_, n) => `${n + 1}\t  if (lines[${n}].net < limit) total += tax(lines[${n}]);`,
);

/** What a run stores of one trial. In a long one, each call prints about 4 KB. */
export function filesOf(
  { label, task, passed }: TrialResult,
  steps: number,
  extra: string,
): Record<string, string> {
  const { said, call, answer } = streamLines;
  const source = SOURCE.slice(0, steps > 10 ? undefined : 4).join('\n');
  const stream = [
    ...Array.from({ length: steps - 2 }, (_, n) => [
      call(`call${n}`, 'Bash', { command: `cat -n src/part${n}.js${extra}` }),
      answer(`call${n}`, source + extra),
    ]).flat(),
    call('last', 'Read', { file_path: `/outside/notes.md${extra}` }),
    answer('last', 'The file is outside the workspace.', { is_error: true, refused_by: 'rule' }),
    said(`This reply is scripted. The tax is now rounded ${passed ? 'once' : 'down'}.${extra}`),
  ];
  const fix = passed ? 'Math.round(sum(lines.map(tax)))' : 'sum(lines.map(tax).map(Math.floor))';
  const tests = [
    {
      test: 'rounds the tax once',
      output: `AssertionError: expected 1997 to be 1999\n  at test/tax.test.js:14${extra}`,
    },
  ];
  const spec = {
    subject: task,
    runner: 'vitest',
    tests: ['test/tax.test.js'],
    revert: ['src/tax.js'],
    commit: 'a'.repeat(40),
    parent: 'b'.repeat(40),
    fails: ['rounds the tax once'],
    prompt: `The tax on an invoice with many lines is a few cents off. Round it once.${extra}`,
  };
  return {
    [`raw/${label}.stream.jsonl`]: stream.join('\n'),
    [`diffs/${label}.diff`]: `--- a/src/tax.js\n+++ b/src/tax.js\n@@ -8 +8 @@\n-  return sum(lines.map(tax).map(Math.round));\n+  return ${fix};${extra}\n`,
    [`pre-artifacts/tasks/${task}/task.yaml`]: JSON.stringify({ format: 2, ...spec }),
    ...(!passed && { [`trials/${label}/failed-tests.json`]: JSON.stringify({ format: 1, tests }) }),
  };
}
