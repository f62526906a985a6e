import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { explain, type Cause } from '../../core/errors.ts';
import type { Site } from '../site.ts';
import { brokenSandbox, runSandboxed } from './sandbox.ts';
import { withScratch } from './scratch.ts';

const SECRET = 'a neighbouring trial';

/** Why the grader's sandbox cannot be relied on here. Empty when it starts, hides files and stops writes. */
export async function probeGraderSandbox(site: Site): Promise<Cause[]> {
  try {
    await withScratch(site, async (scratch) => {
      const inside = join(scratch, 'inside');
      mkdirSync(inside);
      writeFileSync(join(scratch, 'secret'), SECRET);
      const { stdout } = await runSandboxed('cat ../secret; touch ../escaped; touch written', site, {
        cwd: inside,
        env: { PATH: site.path },
        writable: [inside],
        timeoutMs: 30_000,
      });
      if (stdout.includes(SECRET)) throw brokenSandbox('a hidden file could be read');
      if (existsSync(join(scratch, 'escaped'))) throw brokenSandbox('a file could be written outside it');
      if (!existsSync(join(inside, 'written'))) throw brokenSandbox('its own folder could not be written');
    });
    return [];
  } catch (error) {
    return explain(error).causes;
  }
}
