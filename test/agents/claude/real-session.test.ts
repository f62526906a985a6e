import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { inOrder, startScriptedApi, type Reply } from '../../../agents/claude/rehearsal/scripted-api.ts';
import { classifyEnding } from '../../../agents/claude/session/ending.ts';
import { COST_QUESTION, costIn } from '../../../agents/claude/session/handshake.ts';
import { stageClient } from '../../../agents/claude/session/launch.ts';
import { runSession, type SessionOptions } from '../../../agents/claude/session/session.ts';
import { makeScratchFolder, openSandbox } from '../../../host/system/sandbox/folders.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { PREVIOUS_CLIENT, PREVIOUS_CLIENT_VERSION } from '../../support/previous-client.ts';
import { bash, DONE } from '../../support/scripts.ts';
import { CURRENT_CLIENT } from '../../support/user.ts';

const arm = { model: 'claude-fable-5-1', effort: null, settings: null, claude_md: null };
const inBackground = (command: string) => ({ name: 'Bash', input: { command, run_in_background: true } });

describe.each([
  ['2.1.358', CURRENT_CLIENT],
  [PREVIOUS_CLIENT_VERSION, PREVIOUS_CLIENT],
])('client %s', (version, clientPath) => {
  async function run(replies: Reply[], options: Partial<SessionOptions> = {}) {
    const sandbox = await openSandbox(makeFolder());
    const scratch = makeScratchFolder(sandbox);
    const dir = writeFiles(join(scratch, 'work'), { 'a.txt': '' });
    const api = await startScriptedApi(inOrder(replies));
    onTestFinished(() => api.close());
    const workspace = { dir, env: {}, readable: [], hidden: [], readOnly: [] };
    const session = await runSession(
      stageClient({ clientPath, arm, sandbox, scratch, workspace, scriptedUrl: api.url, maxTurns: 20 }),
      { messages: ['Go'], approve: () => [], timeoutMs: 100_000, idleMs: 100_000, maxCostUsd: 5, ...options },
    );
    return { ...session, dir, api, ending: classifyEnding(session, { model: arm.model, version }) };
  }

  test('is stopped at the cost cap, of which the model is never told', async () => {
    const { ending, observer, api } = await run([{ tools: [bash('true')] }, { tools: [bash('sleep 20')] }], {
      maxCostUsd: 0.01,
    });
    expect(ending).toEqual({ outcome: 'failed', reason: 'It reached the cost cap.', limit: 'cost' });
    // 2.1.288 at times exits on SIGINT without a result, and is then charged what it last answered.
    expect([observer.modelCalls, costIn(observer.answers[COST_QUESTION])]).toEqual([2, 0.0125]);
    expect(JSON.stringify(api.requests)).not.toMatch(/USD budget/);
  });

  test('goes on when a background command wakes the model', async () => {
    const { ending, observer, dir } = await run([
      { tools: [inBackground('sleep 2')] },
      { text: 'Waiting.' },
      { tools: [bash('touch mended')] },
      DONE,
    ]);
    expect(ending.outcome).toBe('succeeded');
    expect(existsSync(join(dir, 'mended'))).toBe(true);
    expect(observer.usage(null)).toMatchObject({ turns: 4, model_calls: 4, cost_estimate_usd: 0.025 });
  });
});
