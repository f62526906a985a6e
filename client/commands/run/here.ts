import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT, ExplainedError, InputError } from '../../../core/errors.ts';
import type { Plan } from '../../../core/experiment/plan.ts';
import { runWorkflowId } from '../../../core/names.ts';
import { isLive } from '../../../core/run/life.ts';
import type { WorkerFile } from '../../../core/run/machines.ts';
import type { ServerName } from '../../../core/run/run.ts';
import { describeServer, requireServer } from '../../../core/run/shared.ts';
import { serverHere, workflowUrl } from '../../../host/machine/server-address.ts';
import { assignToWorker, liveWorker, wakeWorker } from '../../../host/machine/worker.ts';
import { keepStudyKey } from '../../../host/run/membership.ts';
import { reopenRun } from '../../../host/run/mirror.ts';
import { openRun, type RunOptions } from '../../../host/run/open.ts';
import { partsHash } from '../../../host/run/own-setup.ts';
import { rememberProject } from '../../../host/run/projects.ts';
import { Run } from '../../../host/run/run.ts';
import { withoutWaivers } from '../../../host/run/spending.ts';
import { CodeReplaced, isCodeReplaced } from '../../../host/system/installation.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { withTemporal } from '../../../worker/temporal.ts';
import { note, print, printJson } from '../../terminal/output.ts';

/** What a command line may change in a run, new or resumed. */
interface Flags {
  creditsEnabled?: boolean;
  creditsOff?: boolean;
  reserve?: number | undefined;
  jobs?: number | undefined;
  spare?: boolean | undefined;
  maxCost?: number | undefined;
  server?: ServerName | undefined;
}

/** Takes up an unfinished run, or opens one on the plan that the user was shown, and records what they ask of it now. */
export async function askFor(what: Run | Plan, runOptions: RunOptions, flags: Flags): Promise<Run> {
  const { creditsEnabled = false, creditsOff, reserve, jobs, spare, maxCost, server } = flags;
  rememberProject(runOptions.projectDir);
  // Nothing was asked about a resumed run, so if it has ended meanwhile no new one may take its place.
  const run = what instanceof Run ? what : await openRun({ ...runOptions, parts_shown: partsHash(what) });
  if (run.record().shared) keepStudyKey(run);
  run.send({
    type: 'ask',
    asked: {
      // One that only attaches to a live run leaves it as it is.
      ...(!isLive(run.status().state) && withoutWaivers(run)),
      ...((creditsEnabled || creditsOff) && { credits_enabled: creditsEnabled }),
      ...(reserve && { reserve_percent: reserve }),
      ...(jobs && { jobs }),
      ...(spare !== undefined && { spare }),
      ...(maxCost && { max_cost_usd: maxCost }),
      ...(server && { server }),
      ...(runOptions.shared && { shared: runOptions.shared }),
    },
  });
  return run;
}

function claim(run: Run, isResumed: boolean): void {
  note(`${isResumed ? 'Resuming' : 'Starting'} ${run.id}`);
  // A run that was scheduled becomes the user's own, and no longer counts against the weekly cap.
  if (run.record().origin !== 'command') run.send({ type: 'ask', asked: { origin: 'command' } });
}

/** Works on a run in this process, so that ending the process ends the spending. If another has it, this one watches. */
export async function runHere(run: Run, signal: AbortSignal, isResumed: boolean): Promise<void> {
  const lock = await run.own();
  if (!lock) return watchOther(run, signal);
  try {
    if (!run.isUnfinished()) return;
    claim(run, isResumed);
    reopenRun(run, 'start', { kind: 'command' });
    // Claude Code would work on while this process stood still, with nobody to keep its cap.
    process.on('SIGTSTP', () =>
      note('A run cannot be suspended. Ctrl-C pauses it, and loses no finished trial.'),
    );
    await withTemporal(async (temporal) => {
      const [{ hostRun }, { workflowLink }, { workflowIdOf }] = await Promise.all([
        import('../../../worker/run/host-run.ts'),
        import('../../../worker/connection.ts'),
        import('../../../worker/executions.ts'),
      ]);
      const link = workflowLink(temporal, workflowIdOf(run.record()));
      const fleeting = temporal.server.embedded && !liveWorker();
      const text = `Temporal UI: ${link}${fleeting ? ' (later, `calibrate serve` opens it again)' : ''}`;
      // What a newcomer needs comes first, so a longer run says this when its first trial is due.
      if (link && run.record().rule === 'quick') note(text);
      else if (link)
        void untilWorking(run).then((isWorking) => isWorking && run.tell({ kind: 'note', text }));
      await hostRun(temporal, run, lock, signal);
    });
    if (isCodeReplaced() && !signal.aborted && isLive(run.status().state)) throw new CodeReplaced();
  } finally {
    lock.release();
  }
}

async function untilWorking(run: Run): Promise<boolean> {
  while (run.status().state === 'preparing') await sleep(200, undefined, { ref: false });
  return isLive(run.status().state);
}

async function watchOther(run: Run, signal: AbortSignal): Promise<void> {
  note(`Attached to ${run.id}, which another process is running.`);
  await run.untilUnowned(signal).catch(() => {
    run.send({ type: 'pause' });
    return run.untilUnowned();
  });
  run.requireFolder();
}

export function requireWorker(): WorkerFile {
  const worker = liveWorker();
  if (worker && worker.release !== manifest.version) {
    throw new ExplainedError({
      problem: 'The worker on this machine is of another release.',
      remedy: 'Restart it: run `calibrate service install` again, or stop and repeat `calibrate serve`.',
    });
  }
  if (worker?.connected) return worker;
  throw new ExplainedError({
    problem: `--detach needs a worker on this machine, and ${worker ? 'the one here has not reached its server' : 'none is running'}.`,
    remedy: 'Start one with `calibrate serve` or `calibrate service install`, or leave out --detach.',
  });
}

/** The server on which this command would have a member work. Throws if its study is on another. */
export function memberServer(
  resumed: Run | undefined,
  { shared, moved, detach: isDetached }: Record<'shared' | 'moved' | 'detach', boolean>,
): ServerName | undefined {
  // A command that only attaches reaches no server.
  if (resumed && isLive(resumed.status().state)) return undefined;
  const here = serverHere();
  const { server = here, address = here.address } = isDetached ? requireWorker() : {};
  // The embedded server has an address too, while a worker keeps it up.
  if (
    here.address &&
    (![server.address, address].includes(here.address) || server.namespace !== here.namespace)
  ) {
    throw new InputError({
      problem: `This machine's worker is on ${describeServer(server)}, and would never reach a study on ${describeServer(here)}.`,
      remedy: 'Leave out --detach.',
    });
  }
  // A member without a plan has yet to agree to any study.
  if (resumed && !moved && !(shared && !resumed.plan())) requireServer(resumed.record(), server);
  return server;
}

/** Leaves a run to this machine's worker. */
export async function detach(run: Run, isResumed: boolean, asJson: boolean): Promise<number> {
  const { ui_url } = requireWorker();
  const lock = await run.own();
  if (lock) {
    claim(run, isResumed);
    assignToWorker(run, null);
    lock.release();
    wakeWorker();
  }
  for (let tries = 0; tries < 100 && run.state() === 'paused'; tries++) await sleep(50);
  return showDetached(run.id, workflowUrl(ui_url, runWorkflowId(run.record().machine, run.id)), asJson);
}

export function showDetached(id: string, link: string | undefined, asJson: boolean): number {
  if (link) note(`Temporal UI: ${link}`);
  note('It runs in the background. `calibrate status` shows it, and `calibrate cancel` stops it.');
  if (asJson)
    printJson({ run_id: id, decision: null, valid: false, reasons: [], pairs: 0, state: 'running' });
  else print(id);
  return EXIT.ok;
}
