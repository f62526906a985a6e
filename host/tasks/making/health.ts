// Whether tasks can be made here: first from a few test files, then from the whole suite while the first tasks are proved.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { ExplainedError, type Cause } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import {
  adviceFor,
  failingShare,
  firstError,
  proposalsFor,
  wantsService,
  type Proposal,
} from '../../../core/tasks/making/diagnosis.ts';
import type { SetupFile } from '../../../core/tasks/making/setup-file.ts';
import { idsWith, someOf, TestCase, type SuiteRun } from '../../../core/tasks/outcomes.ts';
import { runnerKeysOf } from '../../../core/tasks/task-file.ts';
import { plural } from '../../../core/text.ts';
import { readCached, writeJson } from '../../system/files.ts';
import type { Sandbox } from '../../system/sandbox/folders.ts';
import { proofsDirOf } from '../checker.ts';
import { dependenciesKey } from '../dependencies/index.ts';
import { obstacleToTrials } from '../dependencies/programs.ts';
import { runSuite } from '../suite.ts';
import { readTexts } from '../tree.ts';
import { findHints } from './detect.ts';
import type { Project } from './project.ts';

const SAMPLE = { files: 8, seconds: 30 };
/** A suite that takes longer is not run whole for each grade. */
const WHOLE_SECONDS = 120;
const MAX_PROPOSALS_TRIED = 5;

const Survey = z.object({
  outcomes: z.array(z.tuple([z.string(), TestCase.shape.outcome])),
  isSlow: z.boolean(),
  warning: z.object({ problem: z.string(), remedy: z.string() }).optional(),
});
export type Survey = z.infer<typeof Survey>;

/** A hash of all that decides how a tree's tests go here. */
export async function surroundingsOf(
  { setup, repository, head, tree }: Project,
  sandbox: Sandbox,
): Promise<string> {
  const { directory } = repository;
  const installed = await dependenciesKey(
    { ...setup, commit: head, directory },
    [...tree.files.keys()],
    sandbox,
  );
  return hashValue([runnerKeysOf(setup), directory, installed]);
}

async function recordOf(project: Project, sandbox: Sandbox, kind: 'healthy' | 'survey'): Promise<string> {
  const key = hashValue([kind, project.head, project.layout.tests, await surroundingsOf(project, sandbox)]);
  return join(proofsDirOf(sandbox), 'surveys', `${key}.json`);
}

function runAtHead(
  project: Project,
  sandbox: Sandbox,
  tests: string[],
  seconds: number,
  signal: AbortSignal,
) {
  const { setup, repository, head, tree } = project;
  const suite = { ...setup, commit: head, directory: repository.directory, tests, timeout_seconds: seconds };
  return runSuite(suite, tree, sandbox, signal);
}

/**
 * Runs a few test files from all over the suite, and if some fail, tries the changes to the set-up that might mend them.
 * Gives the project with those that did, unless its set-up is the user's own. Throws if no task could be made.
 */
export async function checkHealth(
  project: Project,
  sandbox: Sandbox,
  signal: AbortSignal,
  tell: (line: string) => void = () => {},
): Promise<Project> {
  const all = project.layout.tests;
  // Cargo's patterns take in every source file, and it builds them all anyway.
  const isRust = project.setup.runner === 'cargo';
  // The runner's own configuration often leaves these out.
  const usual = all.filter((path) => isRust || !/e2e|cypress|playwright/.test(path));
  const pool = usual.length > 0 ? usual : all;
  const step = isRust ? 1 : Math.ceil(pool.length / SAMPLE.files);
  const sample = pool.filter((_, index) => index % step === Math.floor(step / 2));
  if (existsSync(await recordOf(project, sandbox, 'healthy'))) return project;

  let [files, seconds] = [sample, isRust ? WHOLE_SECONDS : SAMPLE.seconds];
  const tryOut = async (setup: SetupFile): Promise<{ setup: SetupFile; run: SuiteRun; share: number }> => {
    const run = await runAtHead({ ...project, setup }, sandbox, files, seconds, signal);
    if (!run.limitReached || run.failedStep) return { setup, run, share: failingShare(run) };
    // Tests that are merely slow are no reason to stop, but those that wait for a service are.
    if (seconds === WHOLE_SECONDS) return { setup, run, share: Number(wantsService(run)) };
    // A run that is cut short reports nothing, so the shortest file has to speak for the rest.
    const texts = await readTexts(project.tree, sample);
    files = sample.toSorted((a, b) => (texts.get(a)?.length ?? 0) - (texts.get(b)?.length ?? 0)).slice(0, 1);
    seconds = WHOLE_SECONDS;
    return tryOut(setup);
  };
  tell(`Running ${plural(sample.length, `${project.setup.runner} test file`)} in the sandbox`);
  const first = await tryOut(project.setup);
  const hints = first.share > 0 ? await findHints(project) : undefined;
  let [best, latest] = [first, first];
  const tried = new Set<string>();
  const untried = () =>
    hints && latest.share > 0
      ? proposalsFor(latest.run, latest.setup, hints, process.platform).filter(
          ({ keys }) => !tried.has(linesOf(keys)),
        )
      : [];
  for (let next; tried.size < MAX_PROPOSALS_TRIED && (next = untried().find(({ caution }) => !caution));) {
    tried.add(linesOf(next.keys));
    tell(`Trying ${linesOf(next.keys).replaceAll('\n', ' ')}`);
    const attempt = await tryOut({ ...latest.setup, ...next.keys });
    // One fault may hide the next, so another error is progress too.
    const isOther = attempt.share === latest.share && firstError(attempt.run) !== firstError(latest.run);
    const mayFollow = attempt.run.failedStep !== 'build' && !('build' in next.keys && !next.keys.build);
    if (attempt.share < latest.share || (isOther && mayFollow)) latest = attempt;
    if (attempt.run.failedStep === 'before_tests') latest = attempt;
    if (latest.share < best.share) best = latest;
  }

  const kept = project.isDetected ? best : first;
  const toDecide = untried().find(({ caution }) => caution);
  const mended = best.share < kept.share ? best : latest;
  const keys = { ...changesFrom(kept.setup, mended.setup), ...(mended === latest && toDecide?.keys) };
  const isMendable = best.share < kept.share || toDecide !== undefined;
  const remedy = [
    ...(Object.keys(keys).length > 0 ? [offer({ ...toDecide, keys }, project, best.share < kept.share)] : []),
    ...(hints && !isMendable ? [adviceFor(latest.run, hints, project.setupFile, process.platform)] : []),
  ];
  const warning = kept.share > 0 ? causeOf(isMendable ? kept.run : latest.run, project, remedy) : undefined;
  // With fewer failures than this, tasks can be made from the rest.
  if (warning && kept.share > (isMendable ? 0.2 : 0.5)) throw new ExplainedError(warning);

  const obstacle = obstacleToTrials(kept.setup);
  if (obstacle) tell(`Warning: ${obstacle.problem} ${obstacle.remedy}`);
  const healthy = { ...project, setup: kept.setup };
  writeJson(await recordOf(healthy, sandbox, 'healthy'), true);
  if (files.length === all.length)
    writeJson(await recordOf(healthy, sandbox, 'survey'), surveyOf(kept.run, warning));
  return healthy;
}

/** Runs the whole suite once, as a grader would. */
export async function surveySuite(project: Project, sandbox: Sandbox, signal: AbortSignal): Promise<Survey> {
  const record = await recordOf(project, sandbox, 'survey');
  const known = readCached(record, Survey);
  if (known) return known;
  const run = await runAtHead(project, sandbox, project.layout.tests, WHOLE_SECONDS, signal);
  let warning: Cause | undefined;
  if (!run.limitReached && failingShare(run) > 0) {
    const hints = await findHints(project);
    const [proposal] = proposalsFor(run, project.setup, hints, process.platform);
    const remedy = proposal
      ? offer(proposal, project, false)
      : adviceFor(run, hints, project.setupFile, process.platform);
    warning = causeOf(run, project, [remedy]);
    // One file can stop a runner before its first test, and then no trial could be graded.
    if (idsWith(run, 'passed').length === 0) throw new ExplainedError(warning);
  }
  const survey = surveyOf(run, warning);
  writeJson(record, survey);
  return survey;
}

function surveyOf({ outcomes, limitReached }: SuiteRun, failures: Cause | undefined): Survey {
  const warning = limitReached
    ? {
        problem: `The whole suite reached the ${limitReached} limit.`,
        remedy: 'Each task is graded by its own tests and those that reach the changed files.',
      }
    : failures && { ...failures, remedy: `Those tests are left out. ${failures.remedy}` };
  return { outcomes: [...outcomes], isSlow: limitReached !== null, ...(warning && { warning }) };
}

function causeOf(run: SuiteRun, { head, setup }: Project, remedy: string[]): Cause {
  const [passed, failed] = [idsWith(run, 'passed'), idsWith(run, 'failed')];
  const finding = run.failedStep
    ? `"${run.failedStep}" fails`
    : run.limitReached
      ? `the tests reach the ${run.limitReached} limit`
      : failed.length === 0
        ? `${setup.runner} reports no passing test`
        : `${failed.length} of ${plural(passed.length + failed.length, 'test')} fail (${someOf(failed, 2)})`;
  return {
    problem: `In the sandbox, at commit ${head.slice(0, 8)}, ${finding}:${indented(firstError(run))}`,
    remedy: [...remedy, '`calibrate tasks shell` opens that sandbox.']
      .map((part) => part.replace(/(?<!\n)$/, ' '))
      .join('')
      .trim(),
  };
}

const indented = (text: string) => `\n${text.replace(/^/gm, '    ')}\n`;

/** A key that is to go is shown as a comment. */
function linesOf(keys: Partial<SetupFile>): string {
  return Object.entries(keys)
    .map(([key, value]) =>
      value === undefined ? `# no ${key}` : stringify({ [key]: value }, { lineWidth: 0 }).trim(),
    )
    .join('\n');
}

function offer({ keys, caution = '' }: Proposal, { setupFile }: Project, isTried: boolean): string {
  return `${isTried ? 'It was tried and goes better' : 'It may go better'} with this in ${setupFile}:${indented(linesOf(keys))}${caution}`;
}

function changesFrom(before: SetupFile, after: SetupFile): Partial<SetupFile> {
  const old = new Map(Object.entries(before));
  return Object.fromEntries(
    Object.entries(after).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(old.get(key))),
  );
}
