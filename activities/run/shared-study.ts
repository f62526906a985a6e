// How a member finds a shared study, and keeps in touch with it.
import manifest from '../../package.json' with { type: 'json' };
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Context } from '@temporalio/activity';
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { sharedWorkflowId } from '../../core/names.ts';
import { countTrials } from '../../core/rules/procedures.ts';
import type { Halt } from '../../core/run/run.ts';
import {
  Ledger,
  sharedQueue,
  SharedTerms,
  withMembersThreshold,
  type Joining,
} from '../../core/run/shared.ts';
import type { TrialResult } from '../../core/run/trial.ts';
import { settleOrphans } from '../../host/run/attempt.ts';
import { gradedTrials, ungradedPairs, type RunContext } from '../../host/run/context.ts';
import type { LoadedExperiment } from '../../host/run/experiments.ts';
import {
  agreeTo,
  describeSelf,
  proposeTerms,
  readMembership,
  requireSignedTrials,
  toSend,
  writeMembership,
} from '../../host/run/membership.ts';
import type { Run } from '../../host/run/run.ts';
import { jobsOf } from '../../host/run/spending.ts';
import { recordRun } from '../../host/run/store.ts';
import type { Hosting } from './wrapper.ts';

const workflowIdOf = ({ run }: RunContext) =>
  sharedWorkflowId(run.record().experiment, run.record().rehearsal);

/** The latest execution of that name. Its terms are in its memo, which can be read while no member is there. */
async function findStudy(context: RunContext) {
  const found = await Context.current()
    .client.workflow.getHandle(workflowIdOf(context))
    .describe()
    .catch((error: unknown) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)));
  const terms = SharedTerms.safeParse(found?.memo?.['Terms']).data;
  return (
    found && {
      terms,
      execution: found.runId,
      isOpen: found.status.name === 'RUNNING',
      queue: found.taskQueue,
    }
  );
}

async function startStudy(context: RunContext, terms: SharedTerms, replace = false): Promise<void> {
  await Context.current()
    .client.workflow.start('sharedStudy', {
      workflowId: workflowIdOf(context),
      workflowIdConflictPolicy: replace ? 'TERMINATE_EXISTING' : 'FAIL',
      taskQueue: sharedQueue(manifest.version, terms.experiment),
      args: [terms],
      memo: { Terms: terms },
      staticSummary: `${terms.experiment}, shared`,
    })
    .catch((error: unknown) =>
      error instanceof WorkflowExecutionAlreadyStartedError ? undefined : Promise.reject(error),
    );
}

/** The member's plan on the terms of the study that is open, which is one that it starts if none is. */
export async function agreeWithStudy(
  context: RunContext,
  plan: Plan,
  loaded: LoadedExperiment,
): Promise<Plan> {
  const own = proposeTerms(context, plan, loaded);
  await startStudy(context, own);
  const terms = (await findStudy(context))?.terms;
  if (terms) return agreeTo(context, terms, plan, own);
  throw new ExplainedError({
    problem: `The terms of the shared study ${plan.experiment} cannot be read.`,
    remedy: 'Use one release of effort-calibrator on every machine.',
  });
}

const CONTACT_MS = 3000;

/**
 * Offers this machine to the study, and copies what has counted, until the study ends or this member has to stop.
 * The study's own workflow calls the gates that spend. A server that is away is waited for.
 */
export async function takePart({ context, faults }: Hosting): Promise<Halt | null> {
  const { run, signal } = context;
  const { client } = Context.current();
  const study = client.workflow.getHandle(workflowIdOf(context));
  let membership = readMembership(run);
  if (!membership) throw new Error('The run has agreed to no study.');
  const { terms } = membership;
  await settleOrphans(context);
  recordRun(run); // It is a try of the question, whether or not a pair comes to this member.

  let joinedAt: string | undefined;
  let ending: Promise<unknown> | undefined;
  const keep = (ledger: Ledger, execution: string | undefined) => {
    if (isDeepStrictEqual([ledger, execution], [membership?.ledger, membership?.execution])) return;
    requireSignedTrials(context, ledger.trials);
    writeMembership(run, (membership = { terms, ledger, execution }));
  };

  /** Undefined while the study goes on for this member. */
  async function contact(known: Ledger, lastExecution: string | undefined): Promise<Halt | null | undefined> {
    const found = await findStudy(context);
    const isOurs = found?.terms?.id === terms.id;
    if (!isOurs || !found.isOpen) {
      const end = await endOf(isOurs ? found.execution : lastExecution);
      if (end) {
        keep(end, lastExecution);
        return countTrials(withMembersThreshold(context.plan, end.members), end.trials).missing
          ? 'cost_cap'
          : null;
      }
      if (found && (found.isOpen || joinedAt)) throw endedByOthers(run);
      // The server has lost it, or the user asks for it again.
      [joinedAt, ending] = [undefined, undefined];
      return startStudy(context, terms).then(() => undefined);
    }
    if (found.queue !== sharedQueue(manifest.version, terms.experiment)) {
      if (joinedAt) throw endedByOthers(run);
      return startStudy(context, terms, true).then(() => undefined);
    }
    ending ??= study.result().catch(() => (ending = undefined));
    // It stays joined to each request of the user's, which may change its jobs or end a wait.
    if (joinedAt !== run.record().asked_at) return join(known).then(() => undefined);

    const news = Ledger.parse(
      await study.query('ledger', { from: found.execution === lastExecution ? known.trials.length : 0 }),
    );
    const trials = found.execution === lastExecution ? [...known.trials, ...news.trials] : news.trials;
    keep({ ...news, trials }, found.execution);
    const { state } = news.members.find(({ run_id }) => run_id === run.id) ?? { state: 'left' };
    if (state === 'parked')
      throw new ExplainedError(...(faults.size > 0 ? [...faults.values()].flat() : [GATE_FAILED]));
    if (state === 'voids' || state === 'changed_evidence') return state;
    if (state === 'left' || state === 'silent') await join({ ...news, trials });
    if (state === 'cost_cap')
      run.announce(
        "waiting for the other members: this one has reached the run's cap. Ctrl-C loses nothing.",
      );
    return undefined;
  }

  async function endOf(execution: string | undefined): Promise<Ledger | undefined> {
    const isGone = (error: unknown) =>
      error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError;
    const result: unknown =
      execution &&
      (await client.workflow
        .getHandle(study.workflowId, execution)
        .result()
        .catch((error: unknown) => (isGone(error) ? undefined : Promise.reject(error))));
    return Ledger.safeParse(result).data;
  }

  async function join(known: Ledger): Promise<void> {
    const { asked_at, shared } = run.record();
    const isCounted = ({ pair }: TrialResult) => known.trials.some((trial) => trial.pair === pair);
    const joining: Joining = {
      id: terms.id,
      member: describeSelf(context),
      jobs: jobsOf(run),
      wait_ms: shared?.wait_ms ?? 1,
      known,
      uncounted: gradedTrials(context)
        .filter((trial) => !isCounted(trial))
        .map((trial) => toSend(context, trial)),
      ungraded: ungradedPairs(context),
    };
    await study.signal('join', joining);
    joinedAt = asked_at;
  }

  try {
    for (;;) {
      const wasJoined = joinedAt;
      const { ledger, execution } = membership;
      const halt = await client
        .withAbortSignal(signal ?? AbortSignal.any([]), () => contact(ledger, execution))
        .catch((error: unknown) => {
          if (error instanceof ExplainedError) throw error;
          if (process.env['CALIBRATE_DEBUG']) console.error(error);
          return undefined;
        });
      if (halt !== undefined) return halt;
      await Promise.race([
        sleep(wasJoined ? CONTACT_MS : 300, undefined, { signal }),
        ...(ending ? [ending] : []),
      ]);
    }
  } finally {
    // Otherwise the others would wait for its pairs until it counted as silent.
    await Promise.race([study.signal('leave', run.id).catch(() => {}), sleep(1000)]);
  }
}

const GATE_FAILED: Cause = { problem: 'A gate failed on every attempt.', remedy: 'Run again to resume.' };

function endedByOthers(run: Run): ExplainedError {
  return new ExplainedError({
    problem: 'The shared study was ended, or taken to another release, before it had a verdict.',
    remedy: `Ask its other members. \`calibrate run ${run.record().experiment}\` takes it up again while no other study has its name, and \`calibrate cancel\` gives it up.`,
  });
}
