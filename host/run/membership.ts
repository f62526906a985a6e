// A run's part in a shared study: its key, the terms that it agreed to, and its copy of what has counted.
import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import { ExplainedError, InputError, type Cause } from '../../core/errors.ts';
import { judge } from '../../core/evidence/judge.ts';
import type { Plan, PlannedTask } from '../../core/experiment/plan.ts';
import { hashValue } from '../../core/hash.ts';
import { procedureOf } from '../../core/rules/procedures.ts';
import { StudyTerms } from '../../core/rules/study/terms.ts';
import type { MemberRecord } from '../../core/run/member.ts';
import {
  Ledger,
  planToShare,
  SharedTerms,
  trialToShare,
  withMembersThreshold,
} from '../../core/run/shared.ts';
import { withoutText, type SentTrial, type TrialResult } from '../../core/run/trial.ts';
import manifest from '../../package.json' with { type: 'json' };
import { readJsonIfPresent, writeAtomic } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';
import { macOf } from '../system/signing.ts';
import { capacityOf, type RunContext } from './context.ts';
import type { LoadedExperiment } from './experiments.ts';
import { pastRuns } from './list.ts';
import type { Run } from './run.ts';
import { capOf } from './spending.ts';

const keyPath = (run: Run) => dataPath('study-keys', run.id);

/** Kept for the run, so that a resume or a worker needs no variable. It is derived, and so signs no request to a machine. */
export function keepStudyKey(run: Run): void {
  const isSettled = existsSync(keyPath(run)) && run.plan() !== undefined;
  if (!isSettled) writeAtomic(keyPath(run), macOf('shared study'), 0o600);
}

function studyMac(run: Run, value: unknown): string {
  if (!existsSync(keyPath(run))) keepStudyKey(run);
  return macOf(value, Buffer.from(readFileSync(keyPath(run), 'utf8'), 'hex'));
}

/** The ledger must fit in one message of Temporal's. */
const MOST_TRIALS = 2000;

/** Throws for an experiment that cannot be shared. */
export function requireShareable({
  name,
  experiment: { rule, candidates, limits, baseline },
}: LoadedExperiment): void {
  const refuse = (why: string, remedy: string) =>
    new InputError({ problem: `${name} cannot be shared: ${why}.`, remedy });
  if (rule !== 'study' && rule !== 'compare')
    throw refuse('it is no study or ladder', 'Leave out --shared, or use --on for a run on each machine.');
  if (rule === 'study' && candidates.length > 1)
    throw refuse(
      'a later candidate would meet baseline trials from other machines',
      'Give each candidate an experiment of its own.',
    );
  if ([baseline, ...candidates].some(({ client }) => client))
    throw refuse('an arm names a client that others may not have', 'Leave out --shared.');
  if (limits.max_pairs * (candidates.length + 1) > MOST_TRIALS)
    throw refuse(`it may take over ${MOST_TRIALS} trials`, 'Lower limits.max_pairs.');
}

const shortHashes = (tasks: PlannedTask[]) =>
  Object.fromEntries(tasks.map(({ name, hash }) => [name, hash.slice(0, 12)]));

/** The terms of a study that begins with this member. */
export function proposeTerms(context: RunContext, plan: Plan, { tasks }: LoadedExperiment): SharedTerms {
  const terms = {
    id: plan.run_id,
    experiment: plan.experiment,
    hash: plan.experiment_hash,
    tasks: shortHashes(tasks),
    release: manifest.version,
    client_version: plan.client_version,
    applied: context.preflight().applied,
    plan: planToShare(procedureOf(plan).plan),
  };
  return { ...terms, mac: studyMac(context.run, terms) };
}

/** A study as the server has it. */
interface FoundStudy {
  terms: SharedTerms;
  execution: string;
  /** Its ledger, once it has finished. */
  end?: Ledger | undefined;
}

/** This member's plan on the study's terms. Throws, naming each thing that is not as the others have it. */
export function agreeTo(run: Run, { terms, execution, end }: FoundStudy, plan: Plan, own: SharedTerms): Plan {
  const causes = disagreements(run, terms, own, plan);
  if (end && isSigned(run, terms)) {
    requireSignedTrials(run, terms, end.trials);
    // This machine's plan may leave out a task that the study had.
    const tasks = terms.plan.tasks.map((task) => ({ ...task, hash: '', breaks: [] }));
    const theirs = withMembersThreshold(
      { ...onTerms(terms, plan), tasks, terms: terms.plan.terms },
      end.members,
    );
    const problem = `The shared study ${terms.experiment} has finished, with the verdict ${judge(theirs, end.trials, []).decision}.`;
    if (causes.length === 0)
      run.tell({ kind: 'note', text: `${problem} This machine judges its measurements, for nothing.` });
    else
      causes.unshift({
        problem,
        remedy:
          'Mend what follows to have that verdict for nothing, or join the next study once one of its members has begun it.',
      });
  }
  if (causes.length > 0) throw new ExplainedError(...causes);
  const ledger = { id: terms.id, members: [], trials: [] };
  writeMembership(run, { terms, ledger, execution, acted_on: run.record().asked_at });
  return onTerms(terms, plan);
}

/** Whether this user has had that study's verdict, and so asks for another try. */
export const hasVerdictOf = (run: Run, { id }: SharedTerms) =>
  pastRuns(run.projectDir).some(({ plan, stored }) => plan.shared === id && stored.verdict);

function onTerms(theirs: SharedTerms, plan: Plan): Plan {
  const tasks = theirs.plan.tasks.flatMap(({ name }) => plan.tasks.find((task) => task.name === name) ?? []);
  const [common, mine] = [theirs.plan.terms, plan.terms].map((terms) => StudyTerms.safeParse(terms).data);
  const tests = common?.tests.map((test, index) => ({ ...test, ...pickOwnTries(mine?.tests[index]) }));
  return {
    ...plan,
    shared: theirs.id,
    seed: theirs.plan.seed,
    tasks,
    terms: common ? { ...common, tests, ...(mine?.stand_ins && { stand_ins: mine.stand_ins }) } : plan.terms,
  };
}

const isSigned = (run: Run, { mac, ...terms }: SharedTerms) => mac === studyMac(run, terms);

const pickOwnTries = (test: StudyTerms['tests'][number] | undefined) =>
  test && { threshold: test.threshold, earlier_runs: test.earlier_runs };

function disagreements(run: Run, theirs: SharedTerms, own: SharedTerms, plan: Plan): Cause[] {
  const study = `The shared study ${theirs.experiment}`;
  const orEnd = `If that study is no longer wanted, \`calibrate cancel ${theirs.experiment} --shared\` ends it for everyone.`;
  if (!isSigned(run, theirs))
    return [
      {
        problem: `${study} is signed with another key than yours.`,
        remedy: "Give this command the CALIBRATE_KEY that the study's other members use.",
      },
    ];
  const differing = Object.keys({ ...theirs.tasks, ...own.tasks }).filter(
    (name) => theirs.tasks[name] !== own.tasks[name],
  );
  const tasks = differing
    .slice(0, 5)
    .map(
      (name) =>
        `${name} (${name in own.tasks ? (name in theirs.tasks ? 'edited' : 'only here') : 'missing here'})`,
    );
  const quoted = plan.tasks_left_out?.find(({ name }) =>
    theirs.plan.tasks.some((task) => task.name === name),
  );
  const describe = ({ model = '', effort = null }: Partial<SharedTerms['applied'][string]> = {}) =>
    `${model} at ${effort ?? 'no'} effort`;
  const arms = Object.keys(own.applied).filter(
    (arm) => describe(own.applied[arm]) !== describe(theirs.applied[arm]),
  );
  const causes: (Cause | false | undefined)[] = [
    theirs.release !== own.release && {
      problem: `${study} runs on effort-calibrator ${theirs.release}, and this is ${own.release}.`,
      remedy: 'Use one release on every machine.',
    },
    differing.length > 0 && {
      problem: `${study} has other tasks than this machine: ${tasks.join(', ')}${differing.length > 5 ? ` and ${differing.length - 5} more` : ''}.`,
      remedy: `Bring tasks/ level through git; \`calibrate tasks share\` lets a private task be committed. ${orEnd}`,
    },
    differing.length === 0 &&
      theirs.hash !== own.hash && {
        problem: `${study} has another experiment file than this machine.`,
        remedy: `Bring experiments/ level through git; --max-cost and --reserve set limits of your own. ${orEnd}`,
      },
    theirs.client_version !== own.client_version && {
      problem: `${study} runs on client version ${theirs.client_version}, and this machine has ${own.client_version}.`,
      remedy: `Install that version, or add \`--client ${theirs.client_version}\` if a copy is kept here.`,
    },
    theirs.hash === own.hash &&
      arms.length > 0 && {
        problem: `${study} has ${arms.map((arm) => `${describe(theirs.applied[arm])} for ${arm}, where this machine would use ${describe(own.applied[arm])}`).join('; and ')}.`,
        remedy: 'Remove what remaps the model or caps the effort here.',
      },
    quoted && {
      problem: `${study} has the task ${quoted.name}, whose fix ${quoted.quoted_by} quotes here.`,
      remedy: 'Take those lines out of your set-up.',
    },
  ];
  return causes.filter((cause) => typeof cause === 'object');
}

export const MEMBERSHIP_FILE = 'shared.json';

const Membership = z.object({
  terms: SharedTerms,
  ledger: Ledger,
  /** The study's workflow, as last seen. Its result outlasts a later study of the same name. */
  execution: z.string(),
  /** When the user made the last request that this member has acted on. Only a later one may start the study again. */
  acted_on: z.string(),
});
type Membership = z.infer<typeof Membership>;

export const readMembership = (run: Run) => readJsonIfPresent(run.path(MEMBERSHIP_FILE), Membership);

export function writeMembership(run: Run, membership: Membership): void {
  run.writeJson(MEMBERSHIP_FILE, { format: 1, ...membership });
}

/** A trial as it may leave this machine. */
export function toSend({ run, plan }: RunContext, trial: TrialResult): SentTrial {
  if (!plan.shared) return withoutText(trial);
  const sent = { ...trialToShare(plan, trial), member: run.id };
  return { ...sent, mac: studyMac(run, [plan.shared, sent]) };
}

/** Throws unless a holder of the key signed each trial for this study, and each pair is one member's. */
export function requireSignedTrials(run: Run, { id }: SharedTerms, trials: SentTrial[]): void {
  const members = new Map(trials.map(({ pair, member }) => [pair, member]));
  const forged = trials.find(
    ({ mac, ...trial }) => mac !== studyMac(run, [id, trial]) || members.get(trial.pair) !== trial.member,
  );
  if (!forged) return;
  throw new ExplainedError({
    problem: `The server gave a result for pair ${forged.pair} that no member of the study signed.`,
    remedy: `Find out who else can reach it. Then terminate the study's workflow in the Temporal UI and run again: the members rebuild it from what they hold.`,
  });
}

/** The trials that counted, this member's own as its folder has them. */
export function sharedTrials(run: Run, { trials }: Ledger, own: TrialResult[]): TrialResult[] {
  return trials.flatMap(({ mac: _, ...trial }) => {
    if (trial.member !== run.id) return { ...trial, label: `${trial.member}.${trial.label}` };
    return own.find(({ label }) => label === trial.label) ?? [];
  });
}

export function describeSelf(context: RunContext): MemberRecord {
  const { run, plan } = context;
  const parts = plan.baseline.setup?.parts ?? [];
  const setup = [...new Set(parts.map(({ kind }) => kind))].map((kind) => {
    const hashes = parts.filter((part) => part.kind === kind).map(({ hash }) => hash);
    return [kind, { count: hashes.length, hash: hashValue(hashes.sort()).slice(0, 12) }] as const;
  });
  return {
    run_id: run.id,
    name: run.record().machine,
    threshold: StudyTerms.safeParse(plan.terms).data?.tests[0]?.threshold ?? 0,
    setup: Object.fromEntries(setup),
    spent_usd: capacityOf(context).spentUsd,
    ...(run.record().max_cost_usd && { cap_usd: capOf(run, plan) }),
    state: 'working',
  };
}
