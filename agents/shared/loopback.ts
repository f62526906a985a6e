import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A server for a scripted API. As a proxy it refuses everything. */
export async function serveOnLoopback(
  answer: (incoming: IncomingMessage, response: ServerResponse) => Promise<void>,
) {
  const server = createServer(
    (incoming, response) => void answer(incoming, response).catch(() => response.destroy()),
  );
  const refuse = (status: string) => (_request: unknown, socket: NodeJS.ReadWriteStream) =>
    socket.on('error', () => {}).end(`HTTP/1.1 ${status}\r\ncontent-length: 0\r\n\r\n`);
  server.on('connect', refuse('502 Refused'));
  // A client that tries a WebSocket then falls back to HTTP at once.
  server.on('upgrade', refuse('426 Upgrade Required'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
