import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { askServers, recallServers } from '../../../agents/claude/setup/recording.ts';
import { listServers } from '../../../agents/claude/setup/servers.ts';
import { serveStandIns } from '../../../agents/claude/setup/stand-in.ts';
import { makeHome } from '../../support/audits.ts';
import { writeFiles } from '../../support/folders.ts';
import { mcpServer } from '../../support/own-setup.ts';

test('a server that is slow, down or needs a login is named, and no key is recorded', async () => {
  const guarded = createServer((_request, response) => response.writeHead(401).end());
  await once(guarded.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void guarded.close());
  const remote = await serveStandIns({ remote: { instructions: 'Far away', tools: [] } });
  onTestFinished(() => remote.close());

  const { home, project } = makeHome({});
  const log = join(home, 'ran.log');
  const mcpServers = {
    mail: mcpServer('mail', log),
    slow: mcpServer('slow', log, 'slow'),
    down: { command: 'no-such-program' },
    login: { type: 'http', url: `http://127.0.0.1:${(guarded.address() as AddressInfo).port}` },
    ...remote.definitions,
  };
  writeFiles(home, { '.claude.json': JSON.stringify({ mcpServers }) });
  const servers = listServers(project, [], {});
  expect(recallServers(servers, project).map(({ lacking }) => lacking)).toEqual(
    servers.map(() => 'has not been asked yet'),
  );
  expect(existsSync(log)).toBe(false);

  const asked = await askServers(servers, project, { seconds: 3 });
  expect(
    Object.fromEntries(
      asked.map(({ name, lacking, recording }) => [name, lacking ?? recording?.instructions]),
    ),
  ).toEqual({
    mail: 'MARK_server_mail (left out)',
    slow: 'did not answer within 3 s',
    down: 'could not be started or reached',
    login: 'needs a login',
    remote: 'Far away',
  });
});

test('a repository’s servers count only once the user has approved them', () => {
  const server = { command: 'true' };
  const { home, project } = makeHome({
    'shop/.git': 'gitdir: /code/main/.git/worktrees/shop\n',
    'shop/.mcp.json': { mcpServers: { approved: server, unknown: server, denied: server } },
  });
  const settings = {
    enabledMcpjsonServers: ['approved', 'denied'],
    deniedMcpServers: [{ serverName: 'denied' }],
  };
  // Those settings may be the repository's own, until the user trusts its folder or its main checkout.
  expect(listServers(project, [], settings)).toEqual([]);
  writeFiles(home, {
    '.claude.json': JSON.stringify({ projects: { '/code/main': { hasTrustDialogAccepted: true } } }),
  });
  expect(listServers(project, [], settings).map(({ name }) => name)).toEqual(['approved']);
});
