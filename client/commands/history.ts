import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT } from '../../core/errors.ts';
import { combine } from '../../core/run/combined.ts';
import { dollars } from '../../core/text.ts';
import { listAsked, type Asked } from '../../host/machine/combined.ts';
import { listRuns, type ListedRun } from '../../host/run/list.ts';
import { scriptDecision } from '../../host/run/mirror.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { print, printJson, printTable } from '../terminal/output.ts';

export function declare(command: Command): void {
  command.option(...JSON_FLAG).action(action(history));
}

const Options = z.object({ json: z.boolean().default(false) });

function history({ projectDir, options }: Invocation): number {
  const runs = [...listRuns(projectDir).map(describeRun), ...listAsked(projectDir).map(describeAsked)].sort(
    (a, b) => b.created_at.localeCompare(a.created_at),
  );
  if (Options.parse(options).json) printJson({ runs });
  else if (runs.length === 0) print('No runs yet. `calibrate run --rehearse` is free.');
  else {
    const rows = runs.map((run) => [
      run.run_id,
      run.state,
      `${run.decision ?? '-'}${run.valid === false ? ' (no valid evidence)' : ''}${run.rehearsal ? ' (REHEARSAL)' : ''}`,
      String(run.pairs ?? '-'),
      run.cost_estimate_usd === null || run.rehearsal
        ? '-'
        : `${dollars(run.cost_estimate_usd)}${'metered' in run ? ' (real money)' : ''}`,
      run.client_version ?? '-',
    ]);
    printTable(['RUN', 'STATE', 'DECISION', 'PAIRS', 'COST', 'CLIENT'], rows);
  }
  return EXIT.ok;
}

function describeRun({ run, record }: ListedRun) {
  const { run_id, experiment, rule, machine, rehearsal, origin, created_at } = record;
  const { summary } = run.status();
  return {
    run_id,
    experiment,
    rule,
    machine,
    rehearsal,
    origin,
    created_at,
    state: run.state(),
    decision: summary?.decision ?? (origin === 'script' ? scriptDecision(run) : undefined) ?? null,
    valid: summary?.valid ?? null,
    pairs: summary?.pairs ?? null,
    cost_estimate_usd: summary?.cost_estimate_usd ?? null,
    client_version: summary?.client_version ?? null,
    ...(record.metered && { metered: true }),
  };
}

/** A `run --on`. Each machine's own run is in that machine's history. */
function describeAsked({ question, combined }: Asked) {
  const { run_id, ref, machines, rehearsal, created_at } = question;
  const {
    decision = null,
    valid = null,
    pairs = null,
    cost_estimate_usd = null,
  } = combined ? combine(combined) : {};
  const state = combined ? 'finished' : 'unanswered';
  return {
    run_id,
    experiment: ref.experiment,
    machines,
    rehearsal,
    origin: 'combined',
    created_at,
    state,
    decision,
    valid,
    pairs,
    cost_estimate_usd,
    client_version: null,
  };
}
