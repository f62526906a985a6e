import { ExplainedError } from '../../core/errors.ts';
import { mostTrials } from '../../core/forecast/forecast.ts';
import { hashValue } from '../../core/hash.ts';
import { WEEK_MS } from '../../core/run/allowance.ts';
import { runCommand } from '../../core/run/run.ts';
import type { Edit } from '../../core/setup/changes.ts';
import { conditionsNow, conditionsOf, whatDiffers } from '../../host/machine/freshness.ts';
import { approvingStudy, asCanary, standingRun } from '../../host/machine/standing.ts';
import { draftPlan } from '../../host/run/draft.ts';
import { editsSince } from '../../host/run/edits.ts';
import { changedEvidence } from '../../host/run/hashes.ts';
import { listRuns, unfinishedRun } from '../../host/run/list.ts';
import { openRun, type RunOptions } from '../../host/run/open.ts';
import { withOwnSetup } from '../../host/run/own-setup.ts';
import type { Run } from '../../host/run/run.ts';
import { raiseCap, weeklyCapWait } from '../../host/run/spending.ts';
import { openSandbox } from '../../host/system/sandbox/folders.ts';
import { recall, remember, watchedBy } from './memory.ts';

export interface Probe {
  /** Why a recalibration is due, or why none is. */
  finding: string;
  rehearse: boolean;
  recalibrate: boolean;
}

const nothing = (finding: string): Probe => ({ finding, rehearse: false, recalibrate: false });

/** Decides, for free, whether the standing verdict needs renewing. Each change is paid for at most once. */
export async function probe(runOptions: RunOptions): Promise<Probe> {
  const { agents, projectDir, loaded } = runOptions;
  const { baseline } = loaded.experiment;
  const agent = agents.of(baseline);
  const watched = watchedBy(runOptions);
  remember(watched, { due: null });
  const client = await agent.executables.locate();
  await agent.executables.keepForComparison(client);
  const now = await conditionsNow(agents, client, projectDir, loaded);
  // On every tick, so that this version is on record by the time that it is replaced.
  const upgrade = await agent.describeUpgrade?.(client, baseline.model, await openSandbox(projectDir));
  const standing = standingRun(projectDir, loaded.name);
  const upgrades = standing ? whatDiffers(conditionsOf(standing), now) : ['there is no verdict yet'];
  const edits = standing ? await editsSince(agents, standing, client) : [];
  const changes = [...upgrades, ...edits.map(({ text }) => text)];
  const byHand = (why: string[]) =>
    nothing(`The verdict is stale (${why.join('; ')}), and only a run by hand renews it.`);
  // A new hook or server is not started with nobody watching.
  const isCarried = (edit: Edit) =>
    loaded.experiment.rule === 'study' && !edit.isAboutVerdict && !edit.startsPrograms;
  if (!edits.every(isCarried)) return byHand(changes);
  if (changes.length === 0) return nothing(`Nothing has changed: client ${now.client_version}.`);

  const unfinished = unfinishedRun(projectDir, loaded.name, false);
  if (unfinished?.state() === 'running') return nothing(`${unfinished.id} is running.`);
  refuseUsersRun(unfinished);
  if (upgrades.length === 0 && !unfinished && hadCanaryThisWeek(projectDir, loaded.name))
    return nothing(
      `The verdict is stale (${changes.join('; ')}). A canary follows your edits at most once a week.`,
    );
  const due = hashValue([now, standing?.id]);
  const { attempted, rehearsed } = recall(watched);
  if (attempted === due && !(unfinished && mayGoOn(unfinished)))
    return nothing('This change has had its one recalibration, which gave no verdict.');

  const recalibration = recalibrationFor(runOptions, standing);
  if (!recalibration) return byHand(changes);
  const plan = draftPlan(await withOwnSetup(recalibration));
  const wait = weeklyCapWait(attempted === due ? 1 : mostTrials(plan));
  if (wait) throw new ExplainedError({ problem: wait.reason, remedy: raiseCap() });
  remember(watched, { due });
  const news =
    upgrade && standing && conditionsOf(standing).client_version !== client.version ? ` ${upgrade}` : '';
  return {
    finding: `Recalibration is due: ${changes.join('; ')}.${news}`,
    rehearse: rehearsed !== due,
    recalibrate: true,
  };
}

const hadCanaryThisWeek = (projectDir: string, experiment: string) =>
  listRuns(projectDir).some(
    ({ record }) =>
      record.experiment === experiment &&
      record.rule === 'canary' &&
      !record.rehearsal &&
      Date.now() - Date.parse(record.created_at) < WEEK_MS,
  );

/** Whether a scheduled run is taken up again without its user: it has spent nothing, or only an outage stopped it. */
function mayGoOn(run: Run): boolean {
  const { state, pausedByUser } = run.status();
  const metOutage = state === 'stopped' && changedEvidence(run).length === 0;
  return !pausedByUser && (metOutage || !run.hasAttempts());
}

/** Opens the run that the last probe found due. Without such a probe, a request that says `schedule` starts nothing. */
export async function claimRecalibration(runOptions: RunOptions): Promise<Run> {
  const watched = watchedBy(runOptions);
  const { due, attempted } = recall(watched);
  const recalibration =
    due && recalibrationFor(runOptions, standingRun(runOptions.projectDir, runOptions.loaded.name));
  const earlier = unfinishedRun(runOptions.projectDir, runOptions.loaded.name, false);
  // Two ticks can overlap when a watch is replaced, and the second must not pay for the same change.
  if (!recalibration || (attempted === due && !earlier))
    throw new ExplainedError({ problem: 'No recalibration is due.', remedy: 'Use `calibrate run`.' });

  if (runOptions.rehearsal) return openRun(recalibration);

  refuseUsersRun(earlier);
  if (attempted !== due) earlier?.send({ type: 'cancel' }); // It was for a client that has since been replaced.
  const run = await openRun(recalibration);
  remember(watched, { attempted: due, rehearsed: due });
  return run;
}

/** Only the user resumes a run of theirs. It holds up the watch until then, so they have to hear of it. */
function refuseUsersRun(unfinished: Run | undefined): void {
  if (!unfinished || unfinished.record().origin === 'schedule') return;
  throw new ExplainedError({
    problem: `A recalibration is due, but your run ${unfinished.id} is ${unfinished.state()}.`,
    remedy: `Resume it with \`${runCommand(unfinished.record())}\`, or give it up with \`calibrate cancel\`.`,
  });
}

/** The run that a change calls for. Repeating a study until it wins would void its guarantee, so none ever is. */
function recalibrationFor(runOptions: RunOptions, standing: Run | undefined): RunOptions | undefined {
  const { name, experiment } = runOptions.loaded;
  if (!standing && experiment.rule !== 'quick') {
    throw new ExplainedError({
      problem: `${name} has no verdict to watch yet.`,
      remedy: `Run \`calibrate run ${name}\` first.`,
    });
  }
  if (experiment.rule !== 'study') return runOptions;
  return approvingStudy(runOptions.projectDir, name) && asCanary(runOptions);
}
