import { statSync } from 'node:fs';
import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { compareSnapshots } from '../../core/upgrade/compare.ts';
import { changesReport } from '../../core/upgrade/report.ts';
import type { ClientSnapshot } from '../../core/upgrade/snapshot.ts';
import { identifyClient, locateClient } from '../../host/claude/locate.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/experiments.ts';
import { resolveUserPath } from '../../host/paths.ts';
import { openSite } from '../../host/site.ts';
import { ClientHistory } from '../../host/upgrade/history.ts';
import type { Invocation } from '../action.ts';
import { print, printJson } from '../output.ts';
import { interruption } from '../terminal.ts';

const Options = z.object({
  from: z.string().optional(),
  to: z.string().optional(),
  json: z.boolean().default(false),
});

export default async function changes({ projectDir, args, options }: Invocation): Promise<number> {
  const { from, to, json } = Options.parse(options);
  const { experiment } = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const history = new ClientHistory(experiment.baseline.model, await openSite(projectDir), interruption());

  const after = await (to ? find(history, to) : history.ofClient(await locateClient({ rehearsal: true })));
  const before = await (from ? find(history, from) : history.before(after.client_version));
  const found = before && compareSnapshots(before, after);

  if (json) printJson({ client_version: after.client_version, changes: found ?? null });
  else if (found) print(renderMarkdown(changesReport(found)).trimEnd());
  else {
    print(`Client ${after.client_version} is recorded, and no earlier one is known here.`);
    print('Run this again after an upgrade, or give --from the path of an older executable.');
  }
  return EXIT.ok;
}

async function find(history: ClientHistory, asked: string): Promise<ClientSnapshot> {
  const known = history.versions();
  const snapshot = known.includes(asked) ? await history.ofVersion(asked) : undefined;
  if (snapshot) return snapshot;
  const path = resolveUserPath('.', asked);
  if (statSync(path, { throwIfNoEntry: false })?.isFile())
    return history.ofClient(await identifyClient(path));
  throw new InputError({
    problem: `${asked} is neither a recorded client version nor an executable.`,
    remedy: `Give the path of a \`claude\`${known.length > 0 ? `, or one of ${known.join(', ')}` : ''}.`,
  });
}
