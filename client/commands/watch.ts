import { Option, type Command } from 'commander';
import * as z from 'zod';
import type { Agents } from '../../agents/agent.ts';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, InputError } from '../../core/errors.ts';
import { mostTrials } from '../../core/forecast/forecast.ts';
import { watchScheduleId } from '../../core/run/machines.ts';
import { duration, plural } from '../../core/text.ts';
import { liveWorker, machineName } from '../../host/machine/worker.ts';
import { draftPlan } from '../../host/run/draft.ts';
import {
  DEFAULT_EXPERIMENT,
  foldName,
  loadExperiment,
  type LoadedExperiment,
} from '../../host/run/experiments.ts';
import { withOwnSetup } from '../../host/run/own-setup.ts';
import { projectName, rememberProject } from '../../host/run/projects.ts';
import { raiseCap } from '../../host/run/spending.ts';
import { readUserSettings } from '../../host/system/settings.ts';
import { endWatch, listWatches, startWatch } from '../../worker/machine/schedules.ts';
import { withTemporal } from '../../worker/temporal.ts';
import { action, type Invocation } from '../action.ts';
import { EXPERIMENT, JSON_FLAG, machineList, milliseconds } from '../flags.ts';
import { note, print, printJson } from '../terminal/output.ts';
import { confirm } from '../terminal/prompts.ts';

export function declare(command: Command): void {
  command
    .argument(...EXPERIMENT)
    .option('--on <machines>', 'the machines to watch (default: this one)', machineList)
    .addOption(
      new Option('--every <interval>', 'how often to probe, for free')
        .argParser(milliseconds)
        .default(3_600_000, '1h'),
    )
    .option('-y, --yes', 'agree to spend after each upgrade, within the weekly cap')
    .option('--stop', 'stop watching')
    .option(...JSON_FLAG)
    .action(action(watch));
}

const Options = z.object({
  on: z.array(z.string()).optional(),
  every: z.number(),
  yes: z.boolean().default(false),
  stop: z.boolean().default(false),
  json: z.boolean().default(false),
});
type Options = z.infer<typeof Options>;

async function watch({ projectDir, args, options: typed }: Invocation): Promise<number> {
  const options = Options.parse(typed);
  if (options.stop) return stop(projectName(projectDir), args[0], options);

  const loaded = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const { name, hash } = loaded;
  const agents = await loadAgents();
  const { executables } = agents.of(loaded.experiment.baseline);
  const machines = options.on ?? [machineName()];
  const cap = plural(readUserSettings().scheduled_trials_per_week, 'trial');
  note(
    `After each change of client, at most weekly after edits to your set-up, and now if it has no current verdict, ${name} is recalibrated without asking, within each machine's weekly cap (here ${cap}). It uses the subscription, and never an API key.`,
  );
  for (const arm of [loaded.experiment.baseline, ...loaded.experiment.candidates])
    if (arm.setup === 'mine' && (arm.hooks === true || arm.live_mcp?.length))
      note(
        `Warning: In ${arm.name}, your hooks or live MCP servers act outside the sandbox, with nobody watching.`,
      );
  if (!options.on) await warnIfOverCap(agents, projectDir, loaded);
  if (!options.yes && !(await confirm(`Watch ${name} on ${machines.join(', ')}?`))) return EXIT.failed;

  rememberProject(projectDir);
  // An upgrade may come before the worker's first probe.
  const client = machines.includes(machineName())
    ? await executables.locate().catch(() => undefined)
    : undefined;
  if (client) await executables.keepForComparison(client);
  const ref = { project: projectName(projectDir), experiment: name, hash };
  const schedules = await withTemporal(async (temporal) => {
    const { uiUrl, embedded, target } = temporal.server;
    const joined = liveWorker()?.address;
    if (embedded && joined && joined !== target.address) {
      throw new InputError({
        problem: `This machine's worker has joined the server at ${joined}, and would never see a watch made on the embedded one.`,
        remedy: `Run: export TEMPORAL_ADDRESS=${joined}`,
      });
    }
    if (uiUrl) note(`Temporal UI: ${uiUrl}/namespaces/${temporal.namespace}/schedules`);
    if (!liveWorker())
      note(
        'No worker is running here, and a watch needs one on each machine: run `calibrate service install`.',
      );
    return Promise.all(machines.map((machine) => startWatch(temporal, machine, ref, options.every)));
  });
  if (options.json) printJson({ schedules, every_ms: options.every });
  else print(`Watching ${name} on ${machines.join(', ')}, every ${duration(options.every / 1000)}.`);
  return EXIT.ok;
}

/** A study is renewed by a short canary, but any other experiment is run whole. */
async function warnIfOverCap(agents: Agents, projectDir: string, loaded: LoadedExperiment): Promise<void> {
  if (loaded.experiment.rule === 'study') return;
  const plan = draftPlan(
    await withOwnSetup({ agents, projectDir, loaded, rehearsal: false }, { tell: note }),
  );
  const maxTrials = mostTrials(plan);
  if (maxTrials > readUserSettings().scheduled_trials_per_week)
    note(
      `Warning: ${loaded.name} takes ${maxTrials} trials, which is over that cap, so you will only be notified. ${raiseCap()}`,
    );
}

/** Without names it stops all of this project's watches. It works when the experiment's file is gone. */
async function stop(project: string, named: string | undefined, { on, json }: Options): Promise<number> {
  const experiment = named === undefined ? undefined : foldName(named);
  const stopped = await withTemporal(async (temporal) => {
    const listed = (await listWatches(temporal)).filter(
      (each) =>
        each.project === project &&
        each.experiment === (experiment ?? each.experiment) &&
        (on?.includes(each.machine) ?? true),
    );
    // The list lags behind a schedule that was only just made.
    const implied = (on ?? [machineName()]).map((machine) =>
      watchScheduleId(machine, { project, experiment: experiment ?? DEFAULT_EXPERIMENT }),
    );
    const ids = [...new Set([...listed.map(({ id }) => id), ...implied])];
    const existed = await Promise.all(ids.map((id) => endWatch(temporal, id)));
    return ids.filter((_, index) => existed[index]);
  });
  if (json) printJson({ stopped });
  else print(stopped.length === 0 ? 'There was no such watch.' : `Stopped ${stopped.join(', ')}.`);
  return EXIT.ok;
}
