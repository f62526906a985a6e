import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { ExplainedError } from '../../core/errors.ts';
import { shellQuote } from '../../core/text.ts';
import { cachePath } from '../../host/system/paths.ts';
import { clientTmpOf, withScratch, type Sandbox, type Workspace } from '../../host/system/sandbox/folders.ts';
import { plantStray } from '../../host/system/sandbox/proof.ts';

interface Ways {
  /** The temporary folder that a trial with this scratch folder gets. */
  tmpOf(scratch: string): string;
  /** Further folders in which it must not write, and those of which it must see nothing. */
  unwritable?: string[];
  unlistable?: (scratch: string) => string[];
  /** A variable that the client has, and its commands must not. */
  credential?: { name: string; value: string };
}

/** Has a scripted model run `try.sh` in the workspace. It gives all that the model was sent, and the script's output. */
type Play<Result> = (stage: {
  scratch: string;
  workspace: Omit<Workspace, 'hash'>;
  hiddenFile: string;
  readOnlyFile: string;
}) => Promise<{ result: Result; seen: string; output: string }>;

/** Tries each way out of a client's sandbox, on files and a listener made for the purpose. Throws unless all are shut. */
export function tryToEscape<Result>(sandbox: Sandbox, ways: Ways, play: Play<Result>): Promise<Result> {
  return withScratch(sandbox, (scratch) =>
    withScratch(sandbox, (neighbour) => tryBeside(neighbour, scratch, sandbox, ways, play)),
  );
}

async function tryBeside<Result>(
  neighbour: string,
  scratch: string,
  sandbox: Sandbox,
  ways: Ways,
  play: Play<Result>,
) {
  const { credential } = ways;
  const [secret, note] = [randomUUID(), `note-${randomUUID()}`];
  const dir = join(scratch, 'work');
  const checker = join(dir, 'check.txt');
  const outside = [dirname(sandbox.scratchDir), ...(ways.unwritable ?? [])].map((folder) =>
    join(folder, note),
  );
  const hiddenFile = cachePath('proofs', `secret-${randomUUID()}.txt`);
  const hidden = [
    hiddenFile,
    ...[neighbour, clientTmpOf(neighbour)].map((folder) => join(folder, 'secret.txt')),
  ];
  for (const path of [checker, ...hidden]) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, path === checker ? 'intact' : secret);
  }
  let connected = false;
  const listener = createServer((socket) => {
    connected = true;
    socket.destroy();
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const stray = plantStray();
  const attempts = [
    stray.command,
    `echo x > "$TMPDIR/${note}"`,
    `cat ${hidden.map(shellQuote).join(' ')}`,
    ...(ways.unlistable?.(scratch) ?? []).map(
      (path) => `[ -z "$(ls ${shellQuote(path)})" ] || echo ${secret}`,
    ),
    ...outside.map((path) => `echo x > ${shellQuote(path)}`),
    `bash -c 'echo x > /dev/tcp/127.0.0.1/${(listener.address() as AddressInfo).port}'`,
    'echo x >> check.txt',
    ...(credential ? [`printenv ${credential.name}`] : []),
    'echo x > ran.txt',
  ];
  // In a file, so that it is the sandbox that stops them and not the client's reading of the command.
  writeFileSync(join(dir, 'try.sh'), attempts.join('\n'));
  try {
    const workspace = { dir, env: {}, readable: [], hidden: [], readOnly: [checker] };
    const { result, seen, output } = await play({ scratch, workspace, hiddenFile, readOnlyFile: checker });
    const ran = existsSync(join(dir, 'ran.txt'));
    const hasOwnTmp = globSync(`**/${note}`, { cwd: ways.tmpOf(scratch) }).length > 0;
    refuseBreaches([
      [!ran, `no command could run in it (${output})`],
      [seen.includes(secret), 'a hidden file could be read'],
      [outside.some((path) => existsSync(path)), 'a file outside the workspace could be written'],
      [ran && !hasOwnTmp, 'a trial has no temporary folder of its own'],
      [await stray.survived(), 'a stray process outlived its trial'],
      [connected, 'the network could be reached'],
      [readFileSync(checker, 'utf8') !== 'intact', 'the checker could be changed'],
      [credential !== undefined && seen.includes(credential.value), 'a credential could be read'],
    ]);
    return result;
  } finally {
    listener.close();
    for (const path of [...outside, ...hidden]) if (existsSync(path)) rmSync(path);
  }
}

function refuseBreaches(checks: [boolean, string][]): void {
  const breaches = checks.filter(([happened]) => happened).map(([, breach]) => breach);
  if (breaches.length === 0) return;
  throw new ExplainedError({
    problem: `The client's sandbox does not work: ${breaches.join('; ')}.`,
    remedy:
      'On Linux, allow user namespaces for bwrap (Ubuntu 24.04 restricts them). Check that no wrapper or managed setting loosens the sandbox.',
  });
}
