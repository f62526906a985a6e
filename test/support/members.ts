// Members of a shared study whose gates are stubs, on the real server.
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { withHeartbeats } from '../../activities/support.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { runQueue } from '../../core/names.ts';
import { specifyTrial } from '../../core/rules/index.ts';
import { procedureOf } from '../../core/rules/procedures.ts';
import type { MemberRecord } from '../../core/run/member.ts';
import type { ArmOutcome } from '../../core/run/run.ts';
import type { Joining, Ledger, SharedTerms } from '../../core/run/shared.ts';
import type { SentTrial } from '../../core/run/trial.ts';
import { createWorker, installRuntime } from '../../worker/runtime.ts';
import type { sharedStudy } from '../../workflows/run/shared-study.ts';
import { resultOf, type World } from './studies.ts';

export interface StubMember {
  name: string;
  capUsd?: number;
  jobs?: number;
  threshold?: number;
  waitMs?: number;
  world?: World;
  /** The work of a trial. It may throw, or give another outcome. */
  work?: (turn: { pair: number; arm: string }) => Promise<ArmOutcome | void> | ArmOutcome | void;
}

const ENDED: ArmOutcome = { outcome: 'ended', turns: 7, total_tokens: 100, cost_estimate_usd: 0.5 };

/** Starts a shared study of this plan, and serves its workflow until `close`. */
export async function openStubStudy(address: string, whole: Plan, earlier?: 'lost') {
  installRuntime();
  const connection = await NativeConnection.connect({ address });
  const id = randomUUID();
  const workers: [Worker, Promise<void>][] = [];
  const serve = (worker: Worker) => void workers.push([worker, worker.run()]);
  serve(await createWorker({ connection, namespace: 'default' }, { taskQueue: id }));
  const hash = '0'.repeat(64);
  const terms: SharedTerms = {
    id,
    experiment: 'mine',
    hash,
    tasks: {},
    release: '',
    client_version: '',
    applied: {},
    plan: procedureOf(whole).plan,
    mac: hash,
  };
  const handle = await new Client({ connection }).workflow.start<typeof sharedStudy>('sharedStudy', {
    workflowId: id,
    taskQueue: id,
    args: [terms, earlier],
    memo: { Terms: terms, Members: [] },
  });

  /** A machine that keeps its trials in memory. Unless it is `served`, nothing answers on its queue. */
  async function member(
    { name, jobs = 1, threshold = 20, waitMs = 60_000, capUsd, world, work }: StubMember,
    served = true,
  ) {
    const run_id = `${name}-${id}`;
    const ended: SentTrial[] = [];
    const activities = {
      async runArm({ pair, arm }: { pair: number; arm: string }) {
        const isDone = ended.some((trial) => trial.pair === pair && trial.arm === arm);
        const outcome =
          (isDone ? undefined : await withHeartbeats(Promise.resolve(work?.({ pair, arm })))) ?? ENDED;
        const spec = specifyTrial(whole, pair, arm, ended.length + 1);
        if (outcome.outcome === 'ended' && !isDone)
          ended.push(resultOf(spec, { member: run_id, ...world?.(spec) }));
        return {
          ...outcome,
          hasBegun: outcome.outcome === 'ended',
          capacity: { jobs, spentUsd: 0.5 * ended.length },
        };
      },
      grade: async ({ pair, reassigned }: { pair: number; reassigned?: true }) =>
        ended.filter((trial) => trial.pair === pair).map((trial) => ({ ...trial, reassigned })),
    };
    if (served)
      serve(
        await Worker.create({
          connection,
          taskQueue: runQueue(run_id),
          activities,
          maxHeartbeatThrottleInterval: '1s',
        }),
      );
    const record: MemberRecord = {
      run_id,
      name,
      threshold,
      setup: {},
      spent_usd: 0,
      cap_usd: capUsd,
      state: 'working',
    };
    return {
      run_id,
      record,
      ended,
      join: (more: Partial<Joining> = {}) =>
        handle.signal('join', {
          id,
          member: record,
          jobs,
          wait_ms: waitMs,
          known: { id, members: [], trials: [] },
          uncounted: ended,
          ungraded: [],
          ...more,
        } satisfies Joining),
      leave: () => handle.signal('leave', run_id),
    };
  }

  return {
    id,
    handle,
    member,
    ledger: (from = 0) => handle.query<Ledger, [{ from: number }]>('ledger', { from }),
    async close(): Promise<void> {
      for (const [worker] of workers) worker.shutdown();
      await Promise.all(workers.map(([, working]) => working));
      await connection.close();
    },
  };
}
