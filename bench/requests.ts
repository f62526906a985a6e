// Finds the requests behind a commit in made-up transcripts of growing size, to show that memory does not grow with them.
// Usage: npm run bench:requests [-- GIGABYTES...]
import assert from 'node:assert/strict';
import { appendFileSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { findRequests } from '../agents/claude/transcripts/requests.ts';
import { generateTranscripts } from './audit/transcripts.ts';

const REQUEST = 'Take the discount off the total of a cart';
const LINE = 'return total * (1 - rate)';
const AT = '2026-12-02T10:00:00Z';

if (process.argv[2] === '--read') await read();
else {
  console.table((process.argv.length > 2 ? process.argv.slice(2).map(Number) : [0.1, 1]).map(measure));
  console.log(`With the files in the page cache. Load average ${loadavg()[0]?.toFixed(1)}.`);
}

/** In a process of its own, so that its peak is that of reading alone. */
async function read(): Promise<void> {
  const at = Date.parse(AT);
  const commit = {
    id: 'a',
    parentAuthoredAt: 0,
    authoredAt: at,
    committedAt: at,
    added: new Map([['cart.py', [LINE]]]),
  };
  const [began, cpu] = [performance.now(), process.cpuUsage()];
  assert.deepEqual(await findRequests([commit], '/shop'), new Map([['a', [REQUEST]]]));
  const { user, system } = process.cpuUsage(cpu);
  const figures = {
    seconds: Number(((performance.now() - began) / 1000).toFixed(1)),
    'CPU seconds': Number(((user + system) / 1e6).toFixed(1)),
    'peak MB': Math.round(process.resourceUsage().maxRSS / 1024),
  };
  console.log(JSON.stringify(figures));
}

function measure(gigabytes: number) {
  const home = mkdtempSync(join(tmpdir(), 'requests-bench-'));
  try {
    const { files } = generateTranscripts(join(home, '.claude'), gigabytes * 1e9);
    const edit = { type: 'tool_use', name: 'Write', input: { file_path: '/shop/cart.py', content: LINE } };
    const rows = [
      { type: 'user', message: { role: 'user', content: REQUEST }, timestamp: AT },
      { type: 'assistant', message: { role: 'assistant', content: [edit] }, timestamp: AT },
    ];
    const projects = join(home, '.claude/projects');
    const session = join(projects, readdirSync(projects).at(-1) ?? '', 'last.jsonl');
    for (const row of rows) appendFileSync(session, `${JSON.stringify(row)}\n`);
    const args = [...process.execArgv, process.argv[1] ?? '', '--read'];
    const { stdout } = execaSync(process.execPath, args, { env: { HOME: home }, extendEnv: false });
    return { GB: gigabytes, files, ...(JSON.parse(stdout) as object) };
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
