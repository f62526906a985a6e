import { expect, onTestFinished, test, vi } from 'vitest';
import { withLogin } from '../../../agents/claude/account/login.ts';
import { writeFiles } from '../../support/folders.ts';

test("the user is told when the client's first start rewrites their model", async () => {
  const setModel = (model: string) =>
    writeFiles(process.env['HOME']!, { '.claude/settings.json': JSON.stringify({ model }) });
  const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => written.mockRestore());
  // Later than any start of a client that an earlier test left this process trusting.
  vi.setSystemTime(Date.now() + 60_000);
  setModel('claude-fable-5-1');
  await withLogin(async () => setModel('fable'));
  expect(written).toHaveBeenCalledWith(expect.stringContaining('from claude-fable-5-1 to fable'));
});
