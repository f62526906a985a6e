// Asks an MCP server once for its instructions and tools. No tool is called.
import { once } from 'node:events';
import { inspect } from 'node:util';
import type { Transport } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { hashValue } from '../../../core/hash.ts';
import { Recording } from '../../../core/setup/parts.ts';
import { readCached, writeJson } from '../../../host/system/files.ts';
import { maskKeys } from '../../../host/system/keys.ts';
import { cachePath } from '../../../host/system/paths.ts';
import { startGuarded } from '../../../host/system/process.ts';
import { isProgram, type Definition, type McpServer } from './servers.ts';

const PATIENCE_SECONDS = 15;
/** A command asks before it shows its forecast, and the run that follows takes the same answer. */
const FRESH_MS = 10 * 60_000;
const FAILURE_MS = 60_000;
const SHORTEST_SECRET = 8;

/** `lacking` says why there is no recording, worded to follow "it". */
const Answer = z.object({
  at: z.number(),
  /** A hash of the definition that was asked. */
  asked: z.string(),
  recording: Recording.optional(),
  lacking: z.string().optional(),
});
export type AskedServer = McpServer & Pick<z.infer<typeof Answer>, 'recording' | 'lacking'>;

const pathOf = (projectDir: string | null) => cachePath('servers', `${hashValue(projectDir)}.json`);

/** What a project's servers said when they were last asked, by name. */
export function lastAnswers(projectDir: string | null): Map<string, z.infer<typeof Answer>> {
  return new Map(Object.entries(readCached(pathOf(projectDir), z.record(z.string(), Answer)) ?? {}));
}

/** Starts no server. One that has not been asked since its definition changed has no recording. */
export function recallServers(servers: McpServer[], projectDir: string | null): AskedServer[] {
  const last = lastAnswers(projectDir);
  return servers.map((server) => {
    const { asked, recording, lacking } = last.get(server.name) ?? {};
    return asked === hashValue([server.definition])
      ? { ...server, recording, lacking }
      : { ...server, lacking: 'has not been asked yet' };
  });
}

export async function askServers(
  servers: McpServer[],
  projectDir: string,
  {
    seconds = PATIENCE_SECONDS,
    tell,
  }: { seconds?: number; tell?: ((line: string) => void) | undefined } = {},
): Promise<AskedServer[]> {
  const last = lastAnswers(projectDir);
  const due = servers.filter(({ name, definition }) => {
    const known = last.get(name);
    // A user who has just mended a server expects it to be asked again.
    return (
      known?.asked !== hashValue([definition]) ||
      Date.now() - known.at >= (known.recording ? FRESH_MS : FAILURE_MS)
    );
  });
  if (due.length > 0)
    tell?.(
      `Asking your MCP servers what they offer, and calling no tool: ${due.map(({ name }) => name).join(', ')}.`,
    );
  const answers = servers.map(async (server) => [
    server.name,
    due.includes(server)
      ? {
          ...(await record(server, projectDir, seconds)),
          at: Date.now(),
          asked: hashValue([server.definition]),
        }
      : last.get(server.name),
  ]);
  writeJson(pathOf(projectDir), Object.fromEntries(await Promise.all(answers)));
  return recallServers(servers, projectDir);
}

async function record({ definition, secrets }: McpServer, projectDir: string, seconds: number) {
  if (!definition) return { lacking: 'has neither a command nor an address that can be read' };
  const sdk = await import('@modelcontextprotocol/client');
  const client = new sdk.Client({ name: 'effort-calibrator', version: '1' });
  const signal = AbortSignal.timeout(seconds * 1000);
  const connection = await connectionTo(definition, projectDir);
  const ask = async () => {
    await client.connect(connection);
    const { tools = [] } = client.getServerCapabilities()?.tools ? await client.listTools() : {};
    return { instructions: client.getInstructions(), tools, alwaysLoad: definition.alwaysLoad };
  };
  try {
    const said = await Promise.race([ask(), once(signal, 'abort').then(() => Promise.reject(signal.reason))]);
    const scrubbed = secrets
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .sort((a, b) => b.length - a.length);
    const scrub = (text: string) =>
      scrubbed.reduce((rest, secret) => rest.replaceAll(secret, '(left out)'), text);
    // A tool keeps its name, which a word of the server's own command may be part of.
    const clean = (key: string, value: unknown) =>
      typeof value === 'string' && key !== 'name' ? scrub(value) : value;
    return { recording: await maskKeys(Recording.parse(JSON.parse(JSON.stringify(said, clean)))) };
  } catch (error) {
    // The server's own words may quote a key, so they are not kept.
    if (signal.aborted) return { lacking: `did not answer within ${seconds} s` };
    const isRefused =
      error instanceof sdk.UnauthorizedError || /\b40[13]\b|unauthori[sz]ed/i.test(inspect(error));
    return { lacking: isRefused ? 'needs a login' : 'could not be started or reached' };
  } finally {
    await connection.close().catch(() => {});
  }
}

async function connectionTo(definition: Definition, projectDir: string): Promise<Transport> {
  const sdk = await import('@modelcontextprotocol/client');
  if (!isProgram(definition)) {
    const Remote = definition.type === 'sse' ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
    return new Remote(new URL(definition.url), { requestInit: { headers: definition.headers } });
  }
  // The SDK's own way of starting a program would leave its children running, and all of it if we were killed.
  const { StdioServerTransport } = await import('@modelcontextprotocol/server/stdio');
  const env = { ...z.record(z.string(), z.string()).parse({ ...process.env }), ...definition.env };
  const child = startGuarded([definition.command, ...definition.args], {
    cwd: projectDir,
    env,
    sweep: false,
  });
  child.stderr.resume();
  const lines = new StdioServerTransport(child.stdout, child.stdin);
  const closeLines = lines.close.bind(lines);
  void child.exited.then(closeLines);
  return Object.assign(lines, { close: () => closeLines().finally(() => child.end()) });
}
