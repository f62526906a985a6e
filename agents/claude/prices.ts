// The client's own list prices, read off what it charges for scripted replies.
import { mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { readCached, writeJson } from '../../host/system/files.ts';
import { cachePath } from '../../host/system/paths.ts';
import type { Client } from '../shared/executables.ts';
import { launchForFree } from './rehearsal/free-launch.ts';
import type { Script } from './rehearsal/scripted-api.ts';
import { scriptedEnvironment } from './session/environment.ts';
import { STREAM_FLAGS } from './session/flags.ts';

/** In dollars for one token. */
const Prices = z.object({
  input: z.number(),
  output: z.number(),
  cache_read: z.number(),
  cache_write: z.number(),
  long_cache_write: z.number(),
});
export type Prices = z.infer<typeof Prices>;

const TOKENS = 1000;
const NONE = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_input_tokens: 0,
  cache_creation_input_tokens: 0,
};
const written = (key: string) => ({ cache_creation_input_tokens: TOKENS, cache_creation: { [key]: TOKENS } });
const USAGES: Record<keyof Prices, object> = {
  input: { input_tokens: TOKENS },
  output: { output_tokens: TOKENS },
  cache_read: { cache_read_input_tokens: TOKENS },
  cache_write: written('ephemeral_5m_input_tokens'),
  long_cache_write: written('ephemeral_1h_input_tokens'),
};
const KINDS = Prices.keyof().options;

const Result = z.object({
  modelUsage: z.record(z.string(), z.object({ costUSD: z.number(), costBasis: z.string().default('list') })),
});

/** By model. Null for one whose price this client does not know. */
export async function listPrices(client: Client, models: string[]): Promise<Map<string, Prices | null>> {
  const path = cachePath('prices', `${client.build}.json`);
  const known = new Map(Object.entries(readCached(path, z.record(z.string(), Prices.nullable())) ?? {}));
  const missing = models.filter((model) => !known.has(model) && /^claude-[\w.-]{1,80}$/.test(model));
  if (missing.length === 0) return known;

  const results = await charge(client, missing);
  for (const [index, model] of missing.entries()) {
    // Each result has the running total. The first is that of the change of model.
    const own = results
      .slice(index * (KINDS.length + 1))
      .map((result) => Result.safeParse(result).data?.modelUsage[model]);
    const prices = KINDS.map((kind, at) => [
      kind,
      ((own[at + 1]?.costUSD ?? NaN) - (own[at]?.costUSD ?? 0)) / TOKENS,
    ]);
    const isListed = own[KINDS.length]?.costBasis === 'list';
    known.set(model, (isListed && Prices.safeParse(Object.fromEntries(prices)).data) || null);
  }
  writeJson(path, Object.fromEntries(known));
  return known;
}

/** Those of these models whose cost the client only guesses. */
export async function unpricedModels(client: Client, models: string[]): Promise<string[]> {
  const totals = Result.safeParse((await charge(client, models)).at(-1)).data?.modelUsage;
  return models.filter((model) => totals?.[model]?.costBasis === 'unknown');
}

async function charge(client: Client, models: string[]): Promise<unknown[]> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'calibrate-')));
  let replies = 0;
  // The client checks a model's name with a request that is not streamed.
  const script: Script = ({ body }) => ({
    text: 'Yes.',
    usage: { ...NONE, ...(body.stream && USAGES[KINDS[replies++ % KINDS.length] ?? 'input']) },
  });
  const command = [
    client.path,
    '--restricted',
    '--tools',
    '',
    '--strict-mcp-config',
    '--no-session-persistence',
    ...STREAM_FLAGS,
  ];
  const messages = models.flatMap((model) => [`/model ${model}`, ...KINDS]);
  try {
    const invoke = (apiUrl: string) => ({ command, cwd: home, env: scriptedEnvironment(apiUrl, home) });
    return (await launchForFree(invoke, { messages, script })).results;
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
