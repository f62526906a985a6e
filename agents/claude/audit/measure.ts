import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { explain } from '../../../core/errors.ts';
import type { Results } from '../../../core/evidence/results.ts';
import { parseExperiment } from '../../../core/experiment/experiment.ts';
import { shellQuote } from '../../../core/text.ts';
import { MachineFigures } from '../../../features/audit/combine.ts';
import { cachedLocalDay, includesDay, type Period } from '../../../features/audit/days.ts';
import { approvingStudy, standingRun } from '../../../host/machine/standing.ts';
import { machineName } from '../../../host/machine/worker.ts';
import { listRuns } from '../../../host/run/list.ts';
import { readUserText } from '../../../host/system/files.ts';
import { maskKeys } from '../../../host/system/keys.ts';
import { FIXTURES_DIR, PACKAGE_DIR, resolveUserPath } from '../../../host/system/paths.ts';
import { taskFoldersIn } from '../../../host/tasks/definition.ts';
import { claudeConfigDir } from '../paths.ts';
import { listPrices } from '../prices.ts';
import { askWhatLoads } from '../setup/loaded.ts';
import { settingsWithout } from '../setup/without.ts';
import { callsIn } from '../transcripts/ledger.ts';
import { scanTranscripts } from '../transcripts/scan.ts';
import { advise } from './advice/index.ts';
import { leastUsed } from './advice/unused-parts.ts';
import { assembleAudit, type Audit } from './audit.ts';
import type { Evidence } from './claims/check.ts';
import { listPriceOf } from './list-price.ts';
import { projectSaving } from './projection.ts';
import type { MachineAudit } from './report/machine.ts';
import { askClient, measureContext, noteUnasked } from './setup/context.ts';
import { takeCensus } from './setup/hooks.ts';
import { listPlugins } from './setup/plugins.ts';
import { readSetup } from './setup/setup.ts';
import { measureTrims } from './trim-skills.ts';
import { tally } from './usage.ts';

/** The client's default for `cleanupPeriodDays`. */
const RETENTION_DAYS = 30;

/** Transcripts are those of every project. Hooks and context are those that `project` would have. */
export async function auditMachine(project: string | null, period: Period): Promise<Audit> {
  return (await measure(project, period)).audit;
}

async function measure(project: string | null, period: Period) {
  const setup = readSetup(project);
  const plugins = listPlugins(setup);
  const [asked, sources] = await Promise.all([
    askClient(project).catch((error: unknown) => noteUnasked(error, setup.problems)),
    scanTranscripts(setup.problems),
  ]);
  const dayOf = cachedLocalDay();
  const { calls } = callsIn(sources, (at) => includesDay(period, dayOf(at)));
  const findings = {
    period,
    time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    home: homedir(),
    project,
    hook_census: takeCensus(setup, plugins),
    hooks_disabled: setup.merged.disableAllHooks ?? false,
    context: measureContext(setup, plugins, asked, calls),
    retention_days: setup.merged.cleanupPeriodDays ?? RETENTION_DAYS,
    problems: [...new Set(setup.problems)],
  };
  return { audit: await maskKeys(assembleAudit(findings, tally(sources, period))), asked, sources };
}

/** This machine's audit, with what to do about it. Each saving that it names is measured by a launch with the change. */
export async function auditWithAdvice(projectDir: string, period: Period): Promise<MachineAudit> {
  const { audit, asked, sources } = await measure(projectDir, period);
  const studies = standingStudies(projectDir, audit.problems);
  const unused = leastUsed(audit);
  const dayOf = cachedLocalDay();
  const models = audit.by_model.map(({ model }) => model);
  const orNote = <Result>(work: Promise<Result>, lost: string) =>
    work.catch((error: unknown) => void audit.problems.push(`${lost} ${explain(error).message}`));
  const [prices, trims, dropped] = await Promise.all([
    asked && orNote(listPrices(asked.asking.client, models), 'There are no list prices.'),
    asked && orNote(measureTrims(asked, audit.context.skills), 'Trimming skills could not be tried.'),
    asked && unused.length > 0
      ? orNote(
          askWhatLoads({ ...asked.asking, settings: settingsWithout(unused) }),
          'Turning parts off could not be tried.',
        )
      : undefined,
  ]);
  const priceAt = (effort?: string) =>
    prices
      ? listPriceOf(sources, (at, own) => includesDay(period, dayOf(at)) && (effort ?? own) === own, prices)
      : null;
  const listPrice = priceAt();
  const byEffort = new Map(audit.by_effort.map(({ effort }) => [effort, priceAt(effort)]));
  const usdOf = ({ model, effort }: { model: string; effort?: string }) =>
    (effort ? byEffort.get(effort) : listPrice)?.by_model.find((row) => row.model === model)?.usd ??
    undefined;
  for (const rows of [audit.by_model, audit.by_model_and_effort])
    rows.sort((a, b) => (usdOf(b) ?? 0) - (usdOf(a) ?? 0));
  const means = {
    prices,
    usdOf,
    studies,
    suite: builtInSuite(),
    launcher: launcher(),
    ownTasks: taskFoldersIn(join(projectDir, 'tasks')).length,
    trimSaving: trims?.saved,
    dropping: asked &&
      dropped && {
        ...asked.usual,
        parts: unused,
        saving: asked.usual.request.tokens - dropped.request.tokens,
      },
  };
  return {
    machine: machineName(),
    verified: true,
    ...audit,
    list_price: listPrice,
    advice: advise(audit, means),
    projections: studies.flatMap((study) => projectSaving(study, audit) ?? []),
  };
}

function builtInSuite(): string[] {
  const file = join(FIXTURES_DIR, 'experiments', 'study.yaml');
  return parseExperiment(readUserText(file), file).tasks;
}

/** A hook has the user's everyday PATH, without the folders that npm adds for one command. */
function launcher(): string {
  const installed = which.sync('calibrate', { nothrow: true });
  if (installed && !installed.includes('node_modules')) return 'calibrate';
  return `node ${shellQuote(join(PACKAGE_DIR, 'bin', 'calibrate.js'))}`;
}

/** The project's standing verdicts that come from a study, less those that a canary has revoked. */
function standingStudies(projectDir: string, problems: string[]): Results[] {
  try {
    const studies = listRuns(projectDir).filter(({ record }) => record.rule === 'study');
    return [...new Set(studies.map(({ record }) => record.experiment))]
      .flatMap((experiment) => {
        const standing = standingRun(projectDir, experiment);
        const run = standing?.status().summary?.approved ? approvingStudy(projectDir, experiment) : standing;
        return run?.results() ?? [];
      })
      .filter(({ plan }) => plan.rule === 'study');
  } catch (error) {
    problems.push(`${explain(error).causes[0]?.problem} No saving is projected.`);
    return [];
  }
}

/** What claims can be checked against when `audit` is of this machine alone. */
export function localEvidence(audit: Audit, thisMachine: string): Evidence {
  const project = audit.project ?? homedir();
  const loaded = new Set(audit.context.files.map(({ path }) => realpathSync.native(path)));
  // A hand audit often gives a bare name, or a path from one of Claude Code's folders.
  const folders = [join(project, '.claude'), claudeConfigDir()].flatMap((folder) => [
    folder,
    join(folder, 'hooks'),
  ]);
  return {
    summaryFor: (machine = thisMachine) =>
      machine === thisMachine
        ? audit
        : `This audit is of ${thisMachine} alone. Add --on to ask other machines.`,
    local: {
      audit,
      locate(name) {
        const known = [
          ...audit.context.files.map(({ path }) => path),
          ...audit.context.searched_only.map(({ path }) => path),
        ];
        const tried = [...new Set([project, ...folders].map((folder) => resolveUserPath(folder, name)))];
        const found = [...tried, ...known.filter((path) => path.endsWith(`/${name}`))].find((path) =>
          existsSync(path),
        );
        return { tried, found, loaded: found !== undefined && loaded.has(realpathSync.native(found)) };
      },
    },
  };
}

/** The schema lets through counts and dates alone, and drops the rest of the audit. */
export async function auditTotals(period: Period): Promise<MachineFigures> {
  const audit = await auditMachine(null, period);
  return MachineFigures.parse({ ...audit, problem_count: audit.problems.length });
}
