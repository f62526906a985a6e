import { statSync } from 'node:fs';
import type { Command } from 'commander';
import * as z from 'zod';
import { action, type Invocation } from '../../../client/action.ts';
import { JSON_FLAG } from '../../../client/flags.ts';
import { print, printJson } from '../../../client/terminal/output.ts';
import { interruption } from '../../../client/terminal/prompts.ts';
import { EXIT, InputError } from '../../../core/errors.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../../host/run/experiments.ts';
import { resolveUserPath } from '../../../host/system/paths.ts';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { isPinned } from '../../shared/executables.ts';
import { executables } from '../executables.ts';
import { compareSnapshots } from '../upgrade/compare.ts';
import { ClientHistory } from '../upgrade/history.ts';
import { changesReport } from '../upgrade/report.ts';
import type { ClientSnapshot } from '../upgrade/snapshot.ts';

export function declare(command: Command): void {
  command
    .argument('[experiment]', 'whose model to look at (default: quick)')
    .option('--from <client>', 'a recorded version or an executable (default: the version before)')
    .option('--to <client>', 'likewise (default: your client)')
    .option('--keep <executable>', 'instead, keep a copy of that client, for an arm to name')
    .option(...JSON_FLAG)
    .action(action(changes));
}

const Options = z.object({
  from: z.string().optional(),
  to: z.string().optional(),
  keep: z.string().optional(),
  json: z.boolean().default(false),
});

async function changes({ projectDir, args, options }: Invocation): Promise<number> {
  const { from, to, keep, json } = Options.parse(options);
  if (keep !== undefined) return keepCopy(resolveUserPath('.', keep), json);
  const { experiment } = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const history = new ClientHistory(experiment.baseline.model, await openSandbox(projectDir), interruption());

  const after = await (to
    ? find(history, to)
    : history.ofClient(await executables.locate({ rehearsal: true })));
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

async function keepCopy(path: string, json: boolean): Promise<number> {
  const copy = await executables.keepForComparison(await executables.identify(path));
  if (!isPinned(copy)) {
    throw new InputError({
      problem: `${path} is a wrapper, which would not work as a copy.`,
      remedy: 'Give the executable that it starts.',
    });
  }
  if (json) printJson({ kept: copy.version });
  else
    print(
      `Kept a copy of client ${copy.version}. Beside the three newest, a copy stays only while an experiment names it.`,
    );
  return EXIT.ok;
}

async function find(history: ClientHistory, asked: string): Promise<ClientSnapshot> {
  const known = history.versions();
  const snapshot = known.includes(asked) ? await history.ofVersion(asked) : undefined;
  if (snapshot) return snapshot;
  const path = resolveUserPath('.', asked);
  if (statSync(path, { throwIfNoEntry: false })?.isFile())
    return history.ofClient(await executables.identify(path));
  throw new InputError({
    problem: `${asked} is neither a recorded client version nor an executable.`,
    remedy: `Give the path of a \`claude\`${known.length > 0 ? `, or one of ${known.join(', ')}` : ''}.`,
  });
}
