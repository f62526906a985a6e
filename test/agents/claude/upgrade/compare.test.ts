import { expect, test } from 'vitest';
import { compareSnapshots } from '../../../../agents/claude/upgrade/compare.ts';
import { changesReport, summariseChanges } from '../../../../agents/claude/upgrade/report.ts';
import { snapshotOf, withoutVolatileText } from '../../../../agents/claude/upgrade/snapshot.ts';
import { renderMarkdown } from '../../../../core/report/markdown.ts';

const tool = (name: string, description = 'Does a thing.') => ({ name, description, input_schema: {} });

function snapshot(version: string, fields: object = {}, effort = 'high') {
  const body = {
    model: 'm-1',
    system: [{ text: `cc_version=${version}.a1;` }, { text: 'Be brief.\nBe kind.' }],
    messages: [{ role: 'user', content: 'Repair it.' }],
    tools: [tool('Bash'), tool('Edit')],
    metadata: { user_id: version },
    ...fields,
  };
  return snapshotOf(version, body, [{ asked: 'm', model: 'm-1', effort }]);
}

test('a new version number alone is no change', () => {
  expect(summariseChanges(compareSnapshots(snapshot('1.0'), snapshot('1.1')))).toBe(
    'Client 1.0 to 1.1: no change in what it sends.',
  );
});

test('each kind of change is found, and reported', () => {
  const changes = compareSnapshots(
    snapshot('1.0'),
    snapshot(
      '1.1',
      {
        system: 'cc_version=1.1.b2;\nBe thorough.\nBe kind.',
        tools: [tool('Bash', 'Runs ``` things.'), tool('Read')],
        max_tokens: 9,
      },
      'medium',
    ),
  );
  expect(changes.system_prompt.diff).toBe('@@ -2 +2 @@\n-Be brief.\n+Be thorough.');
  expect(summariseChanges(changes)).toBe(
    'Client 1.0 to 1.1: --model m now means m-1 at medium, was m-1 at high; system prompt +3 characters; ' +
      'tools added: Read; tools removed: Edit; tools changed: Bash; request fields changed: max_tokens.',
  );
  const report = renderMarkdown(changesReport(changes));
  expect(report).toContain('| --model m | m-1 at high | m-1 at medium |');
  expect(report).toContain('| max_tokens | absent | 9 |');
  expect(report).toContain('## Tool Bash\n\n````diff');
});

test.each([
  ["Today's date is 2026-12-25.", "Today's date is <date>."],
  [' - Primary working directory: /Users/a b/w1', ' - Primary working directory: <path>'],
  ['{"denyOnly":["/home/a b",".env"]}', '{"denyOnly":[<paths>]}'],
  ['Notes go in /tmp/claude-501/x.md.', 'Notes go in <path>.'],
  ['session 2a7a0bee-25a7-43c9-aaba-64431dac3578', 'session <id>'],
  [' - OS Version: Darwin 25.1.0', ' - OS Version: <machine>'],
])('%s is masked', (text, masked) => {
  expect(withoutVolatileText(text)).toBe(masked);
});

test('instructions that only look like paths or dates are kept', () => {
  const text =
    'Use /fast, see https://example.com/a/b and/or ~/.ssh/config; model claude-haiku-4-5-20251001.';
  expect(withoutVolatileText(text)).toBe(text);
});
