import { Context } from '@temporalio/activity';
import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import * as z from 'zod';
import { describeCause, explain, ExplainedError } from '../../core/errors.ts';
import { Name, RunId, runWorkflowId } from '../../core/names.ts';
import { redacted } from '../../core/redact.ts';
import { combine } from '../../core/run/combined.ts';
import {
  MachineAnswer,
  SIGNED,
  StartRequest,
  StopWatchRequest,
  WatchRequest,
  type MachineReport,
  type Signature,
} from '../../core/run/machines.ts';
import { ExperimentRef, requestOf } from '../../core/run/run.ts';
import { appliedIn } from '../../features/apply/applications.ts';
import { MachineFigures } from '../../features/audit/combine.ts';
import { Period } from '../../features/audit/summary.ts';
import { dropOldClients } from '../../features/clean/leftovers.ts';
import { markStopped, recall } from '../../features/watch/memory.ts';
import { tellOfAnswer, tellOfExpiry, tellOfPark } from '../../features/watch/news.ts';
import { claimRecalibration, probe } from '../../features/watch/watch.ts';
import { findAsked, storeAnswers } from '../../host/machine/combined.ts';
import { acceptRequest, findExperiment, type Machine } from '../../host/machine/requests.ts';
import { surveyMachine } from '../../host/machine/survey.ts';
import { instanceId } from '../../host/machine/worker.ts';
import { openRun, type RunOptions } from '../../host/run/open.ts';
import { visibleProjects } from '../../host/run/projects.ts';
import { requireSigned, useOnce } from '../../host/system/signing.ts';
import { failure, parseInput, stillWanted, withHeartbeats } from '../support.ts';

/** Makes an activity for a machine's own queue: its input is checked, and neither its result nor its failure holds a path. */
function machineActivity<Schema extends z.ZodType, Result>(
  schema: Schema,
  work: (input: z.output<Schema>) => Promise<Result>,
) {
  return async (given: z.input<Schema>): Promise<Result> => {
    try {
      return redacted(await withHeartbeats(work(parseInput(schema, given))));
    } catch (error) {
      if (error instanceof ApplicationFailure || error instanceof CancelledFailure) throw error;
      if (process.env['CALIBRATE_DEBUG']) console.error(error);
      throw failure('Parked', explain(error).causes);
    }
  };
}

/** What a machine's own queue offers: free work, and requests to start a run. None of it can spend. */
export function createMachineActivities(
  machine: Machine,
  presence: ReturnType<typeof presenceActivities>,
  onAssigned: () => void,
  audit: Audit,
) {
  return {
    acceptRun: acceptRunActivity(machine, onAssigned),
    auditTotals: auditActivity(machine, audit),
    combineAnswers,
    ...watchActivities(machine),
    ...presence.activities,
  };
}
export type MachineActivities = ReturnType<typeof createMachineActivities>;

/** Throws unless the user asked this of the machine, and it has not been done. */
function obeyOnce(
  purpose: 'run' | 'audit' | 'survey',
  request: object,
  { name }: Machine,
  signature?: Signature,
): void {
  useOnce(
    requireSigned(purpose, request, name, signature),
    Context.current().info.workflowExecution?.runId ?? '',
  );
}

/** Every tick repeats its watch's request, so that holds until the user stops the watch. */
function requireWatched({ signature, ...ref }: WatchRequest, { name }: Machine): ExperimentRef {
  if (requireSigned('watch', ref, name, signature).issued_ms > recall(ref).stopped_ms) return ref;
  throw new ExplainedError({
    problem: 'That watch was stopped.',
    remedy: 'Run `calibrate watch` to start it again.',
  });
}

const acceptRunActivity = (machine: Machine, onAssigned: () => void) =>
  machineActivity(StartRequest, async (request) => {
    const { signature, rehearsal, origin, spare, shared, ...ref } = request;
    if (origin === 'schedule') requireWatched({ ...ref, signature }, machine);
    else obeyOnce('run', { ...ref, rehearsal, spare, shared }, machine, signature);
    await stillWanted();
    const { client, info } = Context.current();
    const open = async (options: RunOptions) => {
      const run = await (request.origin === 'schedule' ? claimRecalibration(options) : openRun(options));
      // A paused run's workflow is still open, and would keep the asker from starting its own.
      const paused = client.workflow.getHandle(runWorkflowId(run.record().machine, run.id));
      if (run.state() !== 'running') await paused.terminate('Resumed by a new request').catch(() => {});
      return run;
    };
    const run = await acceptRequest(machine, request, info.workflowExecution?.workflowId ?? '', open);
    onAssigned();
    return requestOf(run.record());
  });

type Audit = (period: z.infer<typeof Period>) => Promise<MachineFigures>;

const auditActivity = (machine: Machine, audit: Audit) =>
  machineActivity(Period.extend(SIGNED).strict(), async ({ signature, ...period }) => {
    obeyOnce('audit', period, machine, signature);
    return audit(period);
  });

/** Runs on the machine that asked, and writes the combined report there. */
export const combineAnswers = machineActivity(
  z.strictObject({ id: RunId, answers: z.record(Name, MachineAnswer) }),
  async ({ id, answers }) => {
    const asked = findAsked(id);
    if (!asked)
      throw new ExplainedError({
        problem: `This machine did not ask ${id}.`,
        remedy: 'Use `calibrate run --on`.',
      });
    const { decision, valid, reasons } = combine(await storeAnswers(asked, answers));
    return { decision, valid, reasons };
  },
);

function watchActivities(machine: Machine) {
  const optionsFor = async (request: WatchRequest): Promise<RunOptions> => ({
    ...(await findExperiment(requireWatched(request, machine), machine.projectDir)),
    agents: machine.agents,
    machine: machine.name,
    rehearsal: false,
    origin: 'schedule',
  });
  return {
    stopWatch: machineActivity(StopWatchRequest, async ({ signature, ...watched }) =>
      markStopped(watched, requireSigned('stop watch', watched, machine.name, signature).issued_ms),
    ),
    probe: machineActivity(WatchRequest, async (ref) => {
      try {
        const runOptions = await optionsFor(ref);
        await tellOfExpiry(runOptions);
        await dropOldClients(machine.agents, runOptions.projectDir); // Each probe keeps a copy of the client that it finds.
        return await probe(runOptions);
      } catch (error) {
        await tellOfPark(ref, machine.name, explain(error).causes.map(describeCause));
        throw error;
      }
    }),
    tellNews: machineActivity(WatchRequest.extend({ answer: MachineAnswer }), async ({ answer, ...ref }) =>
      tellOfAnswer(await optionsFor(ref), answer),
    ),
  };
}

export const CONTACT_MS = 10_000;
const SURVEY_MS = 30 * 60_000;

export function presenceActivities(machine: Machine) {
  const { name } = machine;
  let latest: MachineReport = {
    machine: name,
    instance: instanceId(),
    at: new Date(0).toISOString(),
    client_version: null,
    experiments: [],
  };
  const survey = async () =>
    (latest = await surveyMachine(machine.agents, name, visibleProjects(), appliedIn));
  return {
    /** Forgets the last survey, as when a run has ended. */
    invalidate: () => void (latest.at = new Date(0).toISOString()),
    activities: {
      survey: machineActivity(z.strictObject(SIGNED), ({ signature }) => {
        obeyOnce('survey', {}, machine, signature);
        return survey();
      }),
      /** Heartbeats until it is cancelled, so that its caller can tell when the machine goes away. */
      attend: machineActivity(z.undefined(), () => Context.current().cancelled),
      /** Leaves the machine's last report with the server, in heartbeats, which add nothing to a history. */
      async stayInTouch(): Promise<never> {
        const activity = Context.current();
        for (;;) {
          if (Date.now() - Date.parse(latest.at) > SURVEY_MS) await survey().catch(() => {});
          activity.heartbeat(redacted({ ...latest, at: new Date().toISOString() }));
          await activity.sleep(CONTACT_MS);
        }
      },
    },
  };
}
