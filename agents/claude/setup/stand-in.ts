import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Tool } from '@modelcontextprotocol/server';
import type { Recording } from '../../../core/setup/parts.ts';

export interface StandIns {
  /** For the client's `--mcp-config`. */
  definitions: Record<string, { type: 'http'; url: string; alwaysLoad: boolean | undefined }>;
  close(): Promise<void>;
}

const REFUSAL = 'This server cannot be used in this session. Go on without it.';

/** Serves what each MCP server once said of itself, on loopback, and refuses every call. */
export async function serveStandIns(recordings: Record<string, Recording>): Promise<StandIns> {
  const entries = Object.entries(recordings);
  if (entries.length === 0) return { definitions: {}, close: async () => {} };
  const [{ createMcpHandler, Server }, { toNodeHandler }] = await Promise.all([
    import('@modelcontextprotocol/server'),
    import('@modelcontextprotocol/node'),
  ]);
  const handlers = entries.map(([name, { instructions, tools }]) =>
    toNodeHandler(
      createMcpHandler(() => {
        const options = { capabilities: { tools: {} }, ...(instructions && { instructions }) };
        const server = new Server({ name, version: '1' }, options);
        server.setRequestHandler('tools/list', () => ({ tools: tools as Tool[] }));
        server.setRequestHandler('tools/call', () => ({
          content: [{ type: 'text', text: REFUSAL }],
          isError: true,
        }));
        return server;
      }),
    ),
  );
  const listener = createServer((request, response) => {
    const handle = handlers[Number(request.url?.slice(1))];
    if (handle) void handle(request as Parameters<typeof handle>[0], response);
    else response.writeHead(404).end();
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return {
    definitions: Object.fromEntries(
      entries.map(([name, { alwaysLoad }], index) => [
        name,
        { type: 'http', url: `${origin}/${index}`, alwaysLoad },
      ]),
    ),
    async close() {
      listener.close().closeAllConnections();
      await once(listener, 'close');
    },
  };
}
