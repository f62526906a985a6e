import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { shellQuote } from '../../../../core/text.ts';
import { runSandboxed } from '../../../../host/system/sandbox/command.ts';
import { confine } from '../../../../host/system/sandbox/confine.ts';
import { makeScratchFolder, openSandbox } from '../../../../host/system/sandbox/folders.ts';
import { probeGraderSandbox } from '../../../../host/system/sandbox/proof.ts';
import { makeFolder, writeFiles } from '../../../support/folders.ts';

vi.mock('../../../../host/system/sandbox/confine.ts', { spy: true });

async function run(command: string, project = makeFolder()) {
  const sandbox = await openSandbox(project);
  const cwd = makeScratchFolder(sandbox);
  const options = { cwd, env: { PATH: sandbox.path }, writable: [cwd], timeoutMs: 60_000 };
  return { ...(await runSandboxed(command, sandbox, options)), cwd };
}

it('hides the home and the project, and keeps writes in its own folder', async () => {
  writeFiles(homedir(), { secret: 'home' });
  const [project, other] = [makeFolder({ secret: 'project' }), makeFolder()];
  const { stdout, cwd } = await run(
    `cat ${homedir()}/secret ${project}/secret; touch ${other}/x; echo kept >y`,
    project,
  );
  expect(stdout).toBe('');
  expect(existsSync(join(other, 'x'))).toBe(false);
  expect(readdirSync(cwd)).toEqual(['y']);
  expect(readFileSync(join(cwd, 'y'), 'utf8')).toBe('kept\n');
});

it('cannot reach a server on this machine', async () => {
  const server = createServer((socket) => socket.end()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const { exitCode, stderr } = await run(`node -e "require('net').connect(${port}, '127.0.0.1')"`);
  server.close();
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/ECONNREFUSED|EPERM/);
});

it("passes on the command's exit code", async () => {
  expect(await run('exit 7')).toMatchObject({ exitCode: 7, stdout: '' });
});

it('is found sound by the probe, unless it does not start or confines nothing', async () => {
  const sandbox = await openSandbox(makeFolder());
  const probeWith = (wrap: (command: string) => string) => {
    vi.mocked(confine).mockImplementationOnce(async (command) => ({ command: wrap(command), release() {} }));
    return probeGraderSandbox(sandbox);
  };
  expect(await probeGraderSandbox(sandbox)).toEqual([]);
  expect(await probeWith(() => 'false')).toMatchObject([{ problem: expect.stringMatching(/does not work/) }]);
  expect(await probeWith((command) => `sh -c ${shellQuote(command)}`)).toMatchObject([
    { problem: expect.stringMatching(/a hidden file could be read/) },
  ]);
});

it('starts although the search for its shell at first takes too long', async () => {
  const bin = makeFolder({
    which: '#!/bin/sh\n[ -e "$0.asked" ] || { : >"$0.asked"; exec sleep 5; }\necho "$1"',
  });
  vi.stubEnv('PATH', `${bin}:${process.env['PATH']}`);
  expect(await run('echo started')).toMatchObject({ exitCode: 0, stdout: 'started\n' });
  expect(existsSync(join(bin, 'which.asked'))).toBe(true);
});
