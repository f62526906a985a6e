import { execa } from 'execa';
import { ExplainedError } from '../../core/errors.ts';
import { GIT_ENV, type Repository } from './repository.ts';

const NEWLINE = 10;

/** The stored bytes of each blob, in order. No filter or line-ending setting of this machine applies. */
export async function* readBlobs({ root }: Repository, ids: string[]): AsyncGenerator<Buffer> {
  if (ids.length === 0) return;
  const child = execa('git', ['cat-file', '--batch', '--buffer'], {
    cwd: root,
    env: GIT_ENV,
    input: `${ids.join('\n')}\n`,
    stderr: 'ignore',
    buffer: false,
    reject: false,
  });
  let count = 0;
  try {
    for await (const blob of splitObjects(child.iterable({ binary: true }))) {
      count++;
      yield blob;
    }
  } finally {
    child.kill();
  }
  if (count === ids.length) return;
  throw new ExplainedError({
    problem: `git could not read the file ${ids[count]} from the history of ${root}.`,
    remedy: 'Run `git fetch`, and check the repository with `git fsck`.',
  });
}

/** Each object is a line "ID blob SIZE", that many bytes, and a line break. */
async function* splitObjects(stream: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let chunks: Uint8Array[] = [];
  let missingBytes = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    missingBytes -= chunk.length;
    if (missingBytes > 0) continue;
    let rest = Buffer.concat(chunks);
    for (let start = rest.indexOf(NEWLINE) + 1; start > 0; start = rest.indexOf(NEWLINE) + 1) {
      const size = /^\w+ blob (\d+)/.exec(rest.toString('latin1', 0, start))?.[1];
      if (size === undefined) return;
      const end = start + Number(size);
      missingBytes = end + 1 - rest.length;
      if (missingBytes > 0) break;
      yield rest.subarray(start, end);
      rest = rest.subarray(end + 1);
    }
    chunks = [rest];
  }
}
