import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findRequests } from '../../../agents/claude/transcripts/requests.ts';
import type { SoughtCommit } from '../../../core/tasks/making/request.ts';
import { makeHome } from '../../support/audits.ts';
import { attachment, feedback, jsonl, user } from '../../support/transcripts.ts';

// The real client's own transcripts are read in test/e2e/own-repository.test.ts. These rows have exact times.
const LINE = 'return total * (1 - rate)';
const REQUEST = 'Take the discount off the total in src/cart.py';
const time = (at: string) => Date.parse(`2026-12-01T${at}:00Z`);
const COMMIT: SoughtCommit = {
  id: 'abcdef0'.padEnd(40, '1'),
  parentAuthoredAt: time('09:00'),
  authoredAt: time('12:00'),
  committedAt: time('12:00'),
  added: new Map([['src/cart.py', [`    ${LINE}`]]]),
};

const tool = (at: string, name: string, input: object) =>
  user(at, '', {
    type: 'assistant',
    message: { role: 'assistant', content: [{ type: 'tool_use', name, input }] },
  });
const edit = (at: string, file = 'src/cart.py', new_string = LINE) =>
  tool(at, 'Edit', { file_path: join('/code/shop', file), old_string: 'pass', new_string });
const result = (at: string, content: string) =>
  user(at, [{ tool_use_id: 'a', type: 'tool_result', content }]);

async function requestsIn(...sessions: object[][]) {
  makeHome(
    Object.fromEntries(
      sessions.map((rows, index) => [`.claude/projects/shop/${index}.jsonl`, `${jsonl(...rows)}{"cut`]),
    ),
  );
  return (await findRequests([COMMIT], '/code/shop')).get(COMMIT.id);
}

describe('the requests behind a commit', () => {
  it('are those whose edits it holds, and not the rest of the session', async () => {
    const rows = [
      user('10:00', 'Explain how stock levels are cached'),
      user('10:05', 'Rename the warehouse report columns'),
      edit('10:06', 'src/report.py'),
      user('10:10', `<ide_opened_file>a.py</ide_opened_file>${REQUEST.replace('src/', '/code/shop/src/')}`),
      feedback('10:11', 'The linter wants shorter lines here'),
      attachment('10:12', { type: 'queued_command', prompt: 'and round cents downwards' }),
      edit('10:13'),
      user('10:20', 'Now write release notes for the shop'),
    ];
    expect(await requestsIn(rows, rows)).toEqual([REQUEST, 'and round cents downwards']);
  });

  it('reach back past a bare yes, but not into other work', async () => {
    expect(await requestsIn([user('10:00', REQUEST), user('10:05', 'Yes, do it'), edit('10:06')])).toEqual([
      REQUEST,
    ]);
    const other = [user('10:00', 'Rename the warehouse report columns'), edit('10:01', 'src/report.py')];
    expect(await requestsIn([...other, user('10:05', 'Yes, do it'), edit('10:06')])).toBeUndefined();
  });

  it('include one that was interrupted to be corrected', async () => {
    const correction = 'Keep percentages as whole numbers';
    const rows = [
      user('10:00', REQUEST),
      user('10:01', '[Request interrupted by user]'),
      user('10:02', correction),
    ];
    expect(await requestsIn([...rows, edit('10:03')])).toEqual([REQUEST, correction]);
  });

  it('are not from a later session, nor from an earlier one that wrote the same line', async () => {
    const writing = (at: string) => [user(at, 'Sort the functions by their names'), edit(at)];
    expect(await requestsIn(writing('13:00'))).toBeUndefined();
    expect(await requestsIn(writing('08:00'), [user('10:00', REQUEST), edit('10:01')])).toEqual([REQUEST]);
  });

  it("are found by the commit's id when no line is the same", async () => {
    const rows = [
      user('10:00', REQUEST),
      tool('10:01', 'Bash', { command: "sed -i 's/+ rate/- rate/' src/cart.py" }),
    ];
    const committing = [
      user('10:02', 'commit it'),
      result('10:03', '[main abcdef0] Discount\n 1 file changed'),
    ];
    expect(await requestsIn([...rows, ...committing])).toEqual([REQUEST]);
    expect(await requestsIn(rows)).toBeUndefined();
    // The user wrote it by hand, and only had it committed.
    expect(
      await requestsIn([user('10:00', 'Explain how stock levels are cached'), ...committing]),
    ).toBeUndefined();
  });

  it('are never a plan that the model wrote', async () => {
    expect(
      await requestsIn([user('10:00', `Implement the following plan:\n${REQUEST}`), edit('10:01')]),
    ).toBeUndefined();
  });
});
