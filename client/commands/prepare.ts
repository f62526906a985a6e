import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { sameModel } from '../../core/claude/model.ts';
import { EXIT, ExplainedError } from '../../core/errors.ts';
import { forecastLines, forecastRun } from '../../core/forecast.ts';
import { everydaySetting } from '../../host/claude/everyday.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/experiments.ts';
import { attest } from '../../host/gates/attest.ts';
import { draftPlan } from '../../host/gates/draft.ts';
import { makeFixture } from '../../host/gates/make-fixture.ts';
import { prepare as prepareGate, readPreRunEvidence } from '../../host/gates/prepare.ts';
import { preregister } from '../../host/gates/preregister.ts';
import { withLock } from '../../host/lock.ts';
import { machineName } from '../../host/projects.ts';
import { RunContext } from '../../host/runs/context.ts';
import { listRuns, pastRuns, PREPARED } from '../../host/runs/list.ts';
import { clearNewest, parkRun } from '../../host/runs/newest.ts';
import { createRun, prepareResultsFolder, type Wish } from '../../host/runs/open.ts';
import type { Invocation } from '../action.ts';
import { following } from '../follow.ts';
import { showOutcome } from '../outcome.ts';
import { note, print, printJson } from '../output.ts';
import { withSequel } from '../sequel.ts';
import { interruption } from '../terminal.ts';

const Options = z.object({ json: z.boolean().default(false) });

/** The free gates need no durability, so they run here without a server. */
export default async function prepare({ projectDir, args, options }: Invocation): Promise<number> {
  const { json } = Options.parse(options);
  const loaded = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const asked: Wish = { projectDir, loaded, machine: machineName(), rehearsal: false, origin: 'command' };
  const wish = withSequel(asked, options);
  draftPlan(wish); // Bad input is refused, not parked.
  prepareResultsFolder(projectDir);

  return withLock(join(projectDir, 'results', '.prepare.lock'), async () => {
    rmSync(join(projectDir, 'results', PREPARED), { recursive: true, force: true });
    const run = createRun(PREPARED, wish);
    const context = new RunContext(run, interruption());
    try {
      await following(run, json, async () => {
        for (const gate of [attest, preregister, makeFixture, prepareGate]) await gate(context);
      });
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      parkRun(run, error.causes);
      return showOutcome(run, json);
    }
    if (listRuns(projectDir).at(-1)?.run.state() !== 'parked') clearNewest(projectDir, ['PARKED.md']);
    await showPrepared(context, json);
    return EXIT.ok;
  });
}

async function showPrepared(context: RunContext, json: boolean): Promise<void> {
  const { run, plan } = context;
  const figures = forecastRun(plan, pastRuns(run.projectDir));
  const forecast = forecastLines(plan, figures);
  const warnings = [...(await everydayWarning(context)), ...figures.warnings];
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

async function everydayWarning(context: RunContext): Promise<string[]> {
  const everyday = await everydaySetting(context.run.projectDir).catch(() => undefined);
  const baseline = context.preflight().applied[context.plan.baseline.name];
  if (
    !everyday ||
    !baseline ||
    (sameModel(everyday.model, baseline.model) && everyday.effort === baseline.effort)
  )
    return [];
  const describe = ({ model, effort }: typeof baseline) => `${model} at ${effort ?? 'no'} effort`;
  return [
    `Your everyday setting is ${describe(everyday)}, but the baseline is ${describe(baseline)}, so the verdict is not about what you use now.`,
  ];
}
