import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ExplainedError } from '../../core/errors.ts';
import { snapshotOf, type ClientSnapshot } from '../../core/upgrade/snapshot.ts';
import { stageClient } from '../claude/invocation.ts';
import type { Client } from '../claude/locate.ts';
import { runSession } from '../claude/session.ts';
import { inOrder, startScriptedApi, type ApiRequest } from '../rehearsal/scripted-api.ts';
import { withScratch } from '../sandbox/scratch.ts';
import type { Site } from '../site.ts';

/** Rehearses a client with no `--effort`: on the model, on its family's alias, and on the default model. */
export async function observeClient(
  client: Client,
  model: string,
  site: Site,
  signal?: AbortSignal,
): Promise<ClientSnapshot> {
  const family = /^claude-([a-z]+)-/.exec(model)?.[1] ?? model;
  const requests = await Promise.all(
    [...new Set([model, family, 'default'])].map(async (asked) => ({
      asked,
      body: await firstRequest(client, asked, site, signal),
    })),
  );
  const defaults = requests.map(({ asked, body }) => ({
    asked,
    model: body.model,
    effort: body.output_config?.effort ?? null,
  }));
  return { ...snapshotOf(client.version, requests[0]?.body, defaults), model };
}

function firstRequest(
  client: Client,
  model: string,
  site: Site,
  signal?: AbortSignal,
): Promise<ApiRequest['body']> {
  return withScratch(site, async (scratch) => {
    const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], readOnly: [], hidden: [] };
    mkdirSync(workspace.dir);
    const api = await startScriptedApi(inOrder([{ text: 'Ready.' }]));
    try {
      const arm = { model, effort: null, settings: null, claude_md: null };
      const staging = { clientPath: client.path, arm, site, scratch, workspace, maxTurns: 1 };
      await runSession(stageClient({ ...staging, scriptedUrl: api.url }), {
        messages: ['Are you ready?'],
        approve: () => [],
        timeoutMs: 120_000,
        idleMs: 60_000,
        signal,
      });
    } finally {
      await api.close();
    }
    signal?.throwIfAborted();
    if (api.requests[0]) return api.requests[0].body;
    throw new ExplainedError({
      problem: `Client ${client.version} sent nothing in a free rehearsal.`,
      remedy: 'Run `calibrate doctor` with that client first on PATH.',
    });
  });
}
