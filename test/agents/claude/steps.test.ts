import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { StepReader } from '../../../agents/claude/session/steps.ts';
import { streamLines } from '../../support/reports.ts';

const { said, call, answer } = streamLines;

function stepsOf(lines: string[]) {
  const reader = new StepReader();
  for (const line of lines) reader.read(line);
  return reader.steps;
}
const sample = (name: string) =>
  readFileSync(new URL(`samples/${name}.jsonl`, import.meta.url), 'utf8').split('\n');

test("gives each call of the real client's stream its own output", () => {
  const steps = stepsOf(sample('denied-read'));
  expect(steps.at(-1)).toMatchObject({ tool: 'Read', end: 'denied' });
  expect(steps.slice(0, 5)).toMatchObject([
    { kind: 'thought', text: 'Start with the check.' },
    { kind: 'message', text: 'Running the check.' },
    {
      tool: 'Bash',
      input: '"$BENCHMARK_PYTHON" check_invoice.py',
      output: expect.stringContaining('FAIL'),
      end: 'error',
    },
    { tool: 'Read', input: 'invoice.py', output: expect.stringContaining('def total'), end: 'done' },
    { tool: 'Edit', input: 'invoice.py\n- subtotal_cents < -1000\n+ subtotal_cents < 0' },
  ]);
});

test("does not take the client's error for the model's words", () => {
  expect(stepsOf(sample('http-500-midrun')).at(-1)).toMatchObject({ kind: 'notice' });
});

test('knows a denial by any of its three signs, and a call that was never answered', () => {
  const steps = stepsOf([
    ...['a', 'b', 'c', 'd'].map((id) => call(id, 'Bash', { command: id })),
    '{"type":"system","subtype":"permission_denied","tool_use_id":"a"}',
    answer('a', 'No.', { is_error: true }),
    answer('b', 'No.', { is_error: true, refused_by: 'rule' }),
    answer('c', 'No.', { is_error: true }),
    '{"type":"result","permission_denials":[{"tool_use_id":"c"}]}',
    answer('d', 'The stream ends here').slice(0, 60),
  ]);
  expect(steps).toMatchObject(['denied', 'denied', 'denied', 'unanswered'].map((end) => ({ end })));
});

test('keeps both ends of a long output, joins its parts, and marks a subagent', () => {
  const [first, second] = stepsOf([
    call('a', 'Agent', { prompt: 'Look' }),
    JSON.stringify({ ...JSON.parse(said('Found')), parent_tool_use_id: 'a' }),
    answer('a', [{ type: 'text', text: `start${'x'.repeat(1e6)}end` }, { type: 'image' }]),
  ]);
  expect(first).toMatchObject({
    input: 'prompt: Look',
    output: expect.stringMatching(/^startx{1,4000}\n\[…\]\nx{1,4000}end\n\(image\)$/),
  });
  expect(second).toEqual({ kind: 'message', text: 'Found', subagent: true });
});
