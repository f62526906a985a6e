import { afterEach, expect, test, vi } from 'vitest';
import { following } from '../../../client/terminal/follow.ts';
import { showOutcome } from '../../../client/terminal/outcome.ts';
import { printJson, reportFailure } from '../../../client/terminal/output.ts';
import { ExplainedError } from '../../../core/errors.ts';
import { newStatus } from '../../../core/run/life.ts';
import type { RunRecord, RunSummary } from '../../../core/run/run.ts';
import { someOf } from '../../../core/tasks/outcomes.ts';
import { Run } from '../../../host/run/run.ts';
import { makeHome } from '../../support/audits.ts';
import { writeFiles } from '../../support/folders.ts';

const NAME = 'a\nDECISION: FORGED\u001B[2J\u009B';
const FORGED = /^DECISION: FORGED|[^\P{Cc}\n]/mu;
const cause = { problem: `Cannot read ${NAME}.`, remedy: 'Remove it.' };

afterEach(() => vi.restoreAllMocks());

function makeRun(): Run {
  const run = new Run(makeHome({}).project, 'one');
  writeFiles(run.path(), { 'run.json': '' });
  vi.spyOn(run, 'record').mockReturnValue({ rehearsal: false } as RunRecord);
  return run;
}

async function outputOf(act: () => unknown): Promise<string> {
  let text = '';
  for (const stream of [process.stdout, process.stderr])
    vi.spyOn(stream, 'write').mockImplementation((chunk) => Boolean((text += String(chunk))));
  await act();
  return text;
}

test.each<[string, (run: Run) => unknown]>([
  ['progress', (run) => following(run, false, async () => run.tell({ kind: 'note', text: NAME }))],
  [
    'a stored verdict',
    (run) => {
      const summary = {
        decision: 'KEEP_HIGH',
        summary: 'Kept.',
        reasons: [NAME],
        warnings: [NAME],
        details: {},
      } as RunSummary;
      vi.spyOn(run, 'status').mockReturnValue({ ...newStatus(''), state: 'finished', summary });
      showOutcome(run, false);
    },
  ],
  [
    'a park',
    (run) => {
      vi.spyOn(run, 'status').mockReturnValue({ ...newStatus(''), state: 'parked', causes: [cause] });
      showOutcome(run, false);
    },
  ],
  ['an error', () => reportFailure(new ExplainedError(cause), false)],
])('a name in %s forges no line', async (_where, act) => {
  const run = makeRun();
  const output = await outputOf(() => act(run));
  expect(output).toContain('FORGED');
  expect(output).not.toMatch(FORGED);
});

test('JSON keeps the name exactly, with no raw control character', async () => {
  const output = await outputOf(() => printJson({ name: NAME }));
  expect(JSON.parse(output)).toEqual({ name: NAME });
  expect(output).not.toMatch(FORGED);
});

test('a name is spelled out as it enters a sentence', () => {
  expect(someOf(['a\nb', 'c'])).toBe(String.raw`a\nb, c`);
});
