import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { keyHelper } from '../../../agents/claude/account/api-key.ts';
import { claude } from '../../../agents/claude/agent.ts';
import { inOrder, startScriptedApi } from '../../../agents/claude/rehearsal/scripted-api.ts';
import { stageClient } from '../../../agents/claude/session/launch.ts';
import { runSession } from '../../../agents/claude/session/session.ts';
import { plainArm } from '../../../core/experiment/arm.ts';
import { apiKeyPath } from '../../../host/system/api-key.ts';
import { writeAtomic } from '../../../host/system/files.ts';
import { makeScratchFolder, openSandbox } from '../../../host/system/sandbox/folders.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { DONE } from '../../support/scripts.ts';
import { CURRENT_CLIENT } from '../../support/user.ts';

test('a process that was not given --metered, as no worker is, cannot spend the key', () => {
  writeAtomic(apiKeyPath(), 'made-up', 0o600);
  expect(() => claude.requireRoute({ metered: true, creditsEnabled: false })).toThrow('--metered');
  expect(keyHelper()).not.toContain(apiKeyPath());
});

test.each([
  ['gets it on a plan that includes it', false],
  ['gets another model on a plan that does not', true],
])('a subagent that asks for Fable %s', async (_claim, withoutFable) => {
  const sandbox = await openSandbox(makeFolder());
  const scratch = makeScratchFolder(sandbox);
  const dir = writeFiles(join(scratch, 'work'), { 'a.txt': '' });
  const input = { description: 'Look', prompt: 'Look around.', model: 'fable', run_in_background: false };
  const api = await startScriptedApi(inOrder([{ tools: [{ name: 'Agent', input }] }, DONE]));
  onTestFinished(() => api.close());
  const workspace = { dir, env: {}, readable: [], hidden: [], readOnly: [] };
  const staging = {
    clientPath: CURRENT_CLIENT,
    arm: plainArm('opus'),
    sandbox,
    scratch,
    workspace,
    maxTurns: 4,
  };
  await runSession(stageClient({ ...staging, scriptedUrl: api.url, withoutFable }), {
    messages: ['Go'],
    approve: () => [],
    timeoutMs: 100_000,
    idleMs: 100_000,
  });
  expect(api.requests.length).toBeGreaterThan(1);
  expect(api.requests.some(({ body }) => body.model.includes('fable'))).toBe(!withoutFable);
});
