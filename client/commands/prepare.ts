import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, ExplainedError, InputError } from '../../core/errors.ts';
import { forecastLines } from '../../core/forecast/forecast.ts';
import { setupLines } from '../../core/report/setup.ts';
import { dropOldClients } from '../../features/clean/leftovers.ts';
import { machineName } from '../../host/machine/worker.ts';
import { RunContext } from '../../host/run/context.ts';
import { draftPlan } from '../../host/run/draft.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/run/experiments.ts';
import { forecastHere } from '../../host/run/forecast.ts';
import { attest } from '../../host/run/gates/attest.ts';
import { makeFixture, prepare as prepareGate, readPreRunEvidence } from '../../host/run/gates/prepare.ts';
import { preregister } from '../../host/run/gates/preregister.ts';
import { listRuns } from '../../host/run/list.ts';
import { clearMirror, parkRun } from '../../host/run/mirror.ts';
import { createRun, prepareResultsFolder, type RunOptions } from '../../host/run/open.ts';
import { withOwnSetup } from '../../host/run/own-setup.ts';
import { listFolder } from '../../host/system/files.ts';
import { withLock } from '../../host/system/lock.ts';
import { isRunFolder, makePrivate, PREPARED, runFolder } from '../../host/system/results.ts';
import { action, type Invocation } from '../action.ts';
import { EXPERIMENT, JSON_FLAG } from '../flags.ts';
import { baselineWarning } from '../terminal/baseline-warning.ts';
import { following } from '../terminal/follow.ts';
import { showOutcome } from '../terminal/outcome.ts';
import { note, print, printJson } from '../terminal/output.ts';
import { interruption } from '../terminal/prompts.ts';
import { withFollowUp, withFollowUpFlags } from './run/follow-up.ts';

export function declare(command: Command): void {
  withFollowUpFlags(command)
    .argument(...EXPERIMENT)
    .option(
      '--metered',
      'check the route of `run --metered` in place of the subscription; the key is not used',
    )
    .option(...JSON_FLAG)
    .action(action(prepare));
}

const Options = z.object({ json: z.boolean().default(false), metered: z.literal(true).optional() });

/** The free gates need no durability, so they run here without a server. */
async function prepare({ projectDir, args, options }: Invocation): Promise<number> {
  const { json, metered } = Options.parse(options);
  const loaded = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const agents = await loadAgents();
  const asked: RunOptions = {
    agents,
    projectDir,
    loaded,
    machine: machineName(),
    rehearsal: false,
    origin: 'command',
    ...(metered && { metered }),
  };
  const runOptions = withFollowUp(asked, options);
  // Bad input is refused here, not parked.
  for (const line of setupLines(draftPlan(await withOwnSetup(runOptions, { tell: note })))) note(line);
  prepareResultsFolder(projectDir);

  const folder = runFolder(projectDir, PREPARED);
  requireOwnFolder(folder);

  return withLock(join(folder, '.lock'), async () => {
    for (const name of PREPARED_FILES) rmSync(join(folder, name), { recursive: true, force: true });
    const run = createRun(PREPARED, runOptions);
    const context = new RunContext(run, agents, interruption());
    try {
      await following(run, json, async () => {
        for (const gate of [attest, preregister, makeFixture, prepareGate]) await gate(context);
      });
      await dropOldClients(agents, projectDir);
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      parkRun(run, error.causes);
      return showOutcome(run, json);
    } finally {
      makePrivate(folder);
    }
    if (listRuns(projectDir).at(-1)?.run.state() !== 'parked') clearMirror(projectDir, ['PARKED.md']);
    await showPrepared(context, json);
    return EXIT.ok;
  });
}

/** All that the free gates write. The record is not among them, since it shows that the folder is ours. */
const PREPARED_FILES = [
  'pre-artifacts',
  'fixture',
  'steps',
  'client.json',
  'preflight.json',
  'pre-run-evidence.json',
  'registered.json',
  'control.jsonl',
  'progress.jsonl',
  'PARKED.md',
];

function requireOwnFolder(folder: string): void {
  const isEmpty = listFolder(folder).every((name) => name.startsWith('.'));
  if (isEmpty || isRunFolder(dirname(folder), PREPARED)) return;
  throw new InputError({
    problem: `${folder} holds files that calibrate did not write, so it is left as it is.`,
    remedy:
      'Move that folder, or go straight to `calibrate run`, which makes the same checks before it spends.',
  });
}

async function showPrepared(context: RunContext, json: boolean): Promise<void> {
  const { run, plan, agents } = context;
  const figures = await forecastHere(agents, plan, run.projectDir);
  const forecast = forecastLines(plan, figures);
  const baseline = context.preflight().applied[plan.baseline.name];
  const warnings = [
    ...(await baselineWarning(agents.of(plan.baseline), run.projectDir, baseline)),
    ...figures.warnings,
  ];
  for (const warning of warnings) note(`Warning: ${warning}`);
  const only = run.path('fixture', plan.tasks[0]?.name ?? '', 'broken');
  const fixture = plan.tasks.length === 1 && existsSync(only) ? only : run.path('fixture');
  if (!json) return print([`Broken fixture: ${fixture}`, ...forecast, 'Nothing was spent.'].join('\n'));
  printJson({
    ...readPreRunEvidence(run),
    fixture,
    ...figures,
    forecast,
    warnings,
  });
}
