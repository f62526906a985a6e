import type { Results } from '../../core/evidence/results.ts';
import type { LoadedExperiment } from '../../host/run/experiments.ts';
import { createRun, prepareResultsFolder } from '../../host/run/open.ts';
import type { Run } from '../../host/run/run.ts';
import { recordTrial, recordVerdict } from '../../host/run/store.ts';
import { writeJson } from '../../host/system/files.ts';
import { agents } from './agents.ts';
import { writeFiles } from './folders.ts';

/** Puts a simulated run into a project. With `cancelAfter` it is given up after so many trials. */
export function storeRun(
  projectDir: string,
  results: Results,
  { cites, cancelAfter }: { cites?: string; cancelAfter?: number } = {},
): Run {
  const { plan, verdict, machine, run_id } = results;
  const loaded = { name: plan.experiment, hash: '0'.repeat(64) } as LoadedExperiment;
  const asked = {
    projectDir,
    loaded,
    machine,
    rehearsal: false,
    origin: 'command',
    rule: plan.rule,
  } as const;
  prepareResultsFolder(projectDir);
  const run = createRun(run_id, { agents, ...asked, ...(cites && { buildsOn: cites }) });
  writeJson(run.path('pre-artifacts', 'plan.json'), plan);
  for (const trial of results.trials.slice(0, cancelAfter)) {
    writeFiles(run.path('trials', trial.label), { 'start-1.json': '{}' });
    recordTrial(run, trial);
  }
  if (cancelAfter !== undefined) {
    run.send({ type: 'cancel' });
    return run;
  }
  const { experiment, client_version } = plan;
  const summary = {
    ...verdict,
    run_id,
    machine,
    experiment,
    client_version,
    rehearsal: false,
    cost_estimate_usd: 0,
    warnings: [],
  };
  writeJson(run.path('results.json'), results);
  recordVerdict(run, summary);
  run.send({ type: 'finish', summary });
  return run;
}
