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
  mayStart,
  requireServer,
  sharedQueue,
  StudyMemo,
  withMembersThreshold,
  type Joining,
  type SharedTerms,
} from '../../core/run/shared.ts';
import type { TrialResult } from '../../core/run/trial.ts';
import { serverHere } from '../../host/machine/server-address.ts';
import { settleOrphans } from '../../host/run/attempt.ts';
import { gradedTrials, ungradedPairs, type RunContext } from '../../host/run/context.ts';
import type { LoadedExperiment } from '../../host/run/experiments.ts';
import {
  agreeTo,
  describeSelf,
  hasVerdictOf,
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

/** The latest execution of that name. */
async function findStudy(context: RunContext) {
  const found = await Context.current()
    .client.workflow.getHandle(workflowIdOf(context))
    .describe()
    .catch((error: unknown) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)));
  return (
    found && {
      terms: StudyMemo.safeParse(found.memo).data?.Terms,
      execution: found.runId,
      isOpen: found.status.name === 'RUNNING',
      closedMs: found.closeTime?.getTime() ?? 0,
      queue: found.taskQueue,
    }
  );
}

/** The ledger with which an execution, or one that carried on from it, finished. */
async function endOf(context: RunContext, execution: string): Promise<Ledger | undefined> {
  const isGone = (error: unknown) =>
    error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError;
  const result: unknown = await Context.current()
    .client.workflow.getHandle(workflowIdOf(context), execution)
    .result()
    .catch((error: unknown) => (isGone(error) ? undefined : Promise.reject(error)));
  return Ledger.safeParse(result).data;
}

async function startStudy(context: RunContext, terms: SharedTerms, earlier?: 'lost'): Promise<void> {
  await Context.current()
    .client.workflow.start('sharedStudy', {
      workflowId: workflowIdOf(context),
      taskQueue: sharedQueue(manifest.version, terms.experiment),
      args: [terms, earlier],
      memo: { Terms: terms, Members: [context.run.id] },
      staticSummary: `${terms.experiment}, shared`,
    })
    .catch((error: unknown) =>
      error instanceof WorkflowExecutionAlreadyStartedError ? undefined : Promise.reject(error),
    );
}

/**
 * The member's plan on the terms of the study that is open, or that has finished with a verdict which is new to this user.
 * Otherwise it starts one.
 */
export async function agreeWithStudy(
  context: RunContext,
  plan: Plan,
  loaded: LoadedExperiment,
): Promise<Plan> {
  const { run } = context;
  requireServer(run.record(), serverHere());
  const own = proposeTerms(context, plan, loaded);
  const last = await findStudy(context);
  if (last && !last.isOpen) {
    const { terms, execution } = last;
    const end = await endOf(context, execution);
    if (end && terms?.hash === own.hash && !plan.rehearsal && !hasVerdictOf(run, terms))
      return agreeTo(run, { terms, execution, end }, plan, own);
    if (!end && !mayStart({ found: last, askedAt: run.record().asked_at })) throw endedByOthers(run);
  }
  if (!last?.isOpen) await startStudy(context, own);
  const found = last?.isOpen ? last : await findStudy(context);
  if (!found?.terms) {
    throw new ExplainedError({
      problem: `The terms of the shared study ${plan.experiment} cannot be read.`,
      remedy: 'Use one release of effort-calibrator on every machine.',
    });
  }
  const agreed = agreeTo(run, { ...found, terms: found.terms }, plan, own);
  await Context.current().client.workflow.getHandle(workflowIdOf(context)).signal('agree', run.id);
  return agreed;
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
  const agreed = readMembership(run);
  if (!agreed) throw new Error('The run has agreed to no study.');
  requireServer(run.record(), serverHere());
  const { terms } = agreed;
  await settleOrphans(context);
  recordRun(run); // It is a try of the question, whether or not a pair comes to this member.

  let membership = agreed;
  let joinedAt: string | undefined;
  let seenMs = Date.parse(agreed.acted_on);
  let ending: Promise<unknown> | undefined;
  const keep = (changes: Partial<typeof agreed>) => {
    if (isDeepStrictEqual({ ...membership, ...changes }, membership)) return;
    requireSignedTrials(run, terms, changes.ledger?.trials ?? []);
    writeMembership(run, (membership = { ...membership, ...changes }));
  };

  /** Undefined while the study goes on for this member. */
  async function contact(): Promise<Halt | null | undefined> {
    const { ledger: known, execution: lastExecution, acted_on: actedOn } = membership;
    const askedAt = run.record().asked_at;
    const found = await findStudy(context);
    const isOurs = found?.terms?.id === terms.id;
    if (!isOurs || !found.isOpen) {
      const end = await endOf(context, isOurs ? found.execution : lastExecution);
      if (end) {
        keep({ ledger: end });
        return countTrials(withMembersThreshold(context.plan, end.members), end.trials).missing
          ? 'cost_cap'
          : null;
      }
      if (!mayStart({ found, askedAt, actedOn, unseenMs: Date.now() - seenMs })) throw endedByOthers(run);
      [joinedAt, ending] = [undefined, undefined];
      return startStudy(context, terms, 'lost').then(() => undefined);
    }
    if (found.queue !== sharedQueue(manifest.version, terms.experiment)) throw onAnotherRelease(terms);
    seenMs = Date.now();
    keep({ acted_on: askedAt });
    ending ??= study.result().catch(() => (ending = undefined));
    // It stays joined to each request of the user's, which may change its jobs or end a wait.
    if (joinedAt !== askedAt) return join(known).then(() => undefined);

    const news = Ledger.parse(
      await study.query('ledger', { from: found.execution === lastExecution ? known.trials.length : 0 }),
    );
    const trials = found.execution === lastExecution ? [...known.trials, ...news.trials] : news.trials;
    keep({ ledger: { ...news, trials }, execution: found.execution });
    const { state } = news.members.find(({ run_id }) => run_id === run.id) ?? { state: 'left' };
    if (state === 'parked')
      throw new ExplainedError(...(faults.size > 0 ? [...faults.values()].flat() : [GATE_FAILED]));
    if (state === 'voids' || state === 'changed_evidence') return state;
    if (state === 'left' || state === 'silent') await join({ ...news, trials });
    if (state === 'cost_cap')
      run.announce('waiting for the other members: this one has reached its cap. Ctrl-C loses nothing.');
    return undefined;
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
      const halt = await client
        .withAbortSignal(signal ?? AbortSignal.any([]), contact)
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

function onAnotherRelease({ experiment, release }: SharedTerms): ExplainedError {
  return new ExplainedError({
    problem: `The shared study ${experiment} runs on another release of effort-calibrator than ${manifest.version}. It began on ${release}.`,
    remedy:
      "Install the release that its other members have. Or, once all have this one, terminate the study's workflow in the Temporal UI and run again: no finished pair is lost.",
  });
}

function endedByOthers(run: Run): ExplainedError {
  return new ExplainedError({
    problem: 'The shared study was ended before it had a verdict, or the server no longer has it.',
    remedy: `Ask its other members. \`calibrate run ${run.record().experiment}\` takes it up again while no other study has its name, and \`calibrate cancel\` gives it up.`,
  });
}
