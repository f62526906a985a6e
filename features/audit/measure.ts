import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { explain } from '../../core/errors.ts';
import type { Results } from '../../core/evidence/results.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { shellQuote } from '../../core/text.ts';
import { scanTranscripts } from '../../host/claude/transcripts/scan.ts';
import { approvingStudy, standingRun } from '../../host/machine/standing.ts';
import { machineName } from '../../host/machine/worker.ts';
import { listRuns } from '../../host/run/list.ts';
import { readUserText } from '../../host/system/files.ts';
import { claudeConfigDir, FIXTURES_DIR, PACKAGE_DIR, resolveUserPath } from '../../host/system/paths.ts';
import { advise } from './advice/index.ts';
import { assembleAudit, type Audit } from './audit.ts';
import type { Evidence } from './claims/check.ts';
import type { Period } from './days.ts';
import { projectSaving } from './projection.ts';
import type { MachineAudit } from './report/machine.ts';
import { measureContext } from './setup/context.ts';
import { takeCensus } from './setup/hooks.ts';
import { listPlugins } from './setup/plugins.ts';
import { readSetup } from './setup/setup.ts';
import { tally } from './usage.ts';

/** The client's default for `cleanupPeriodDays`. */
const RETENTION_DAYS = 30;

/** Transcripts are those of every project. Hooks and context are those that `project` would have. */
export async function auditMachine(project: string | null, period: Period): Promise<Audit> {
  const setup = readSetup(project);
  const plugins = listPlugins(setup);
  const sources = await scanTranscripts(setup.problems);
  const findings = {
    period,
    time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    home: homedir(),
    project,
    hook_census: takeCensus(setup, plugins),
    hooks_disabled: setup.merged.disableAllHooks ?? false,
    context: measureContext(setup, plugins),
    retention_days: setup.merged.cleanupPeriodDays ?? RETENTION_DAYS,
    problems: [...new Set(setup.problems)],
  };
  return assembleAudit(findings, tally(sources, period));
}

/** This machine's audit, with what to do about it. */
export async function auditWithAdvice(projectDir: string, period: Period): Promise<MachineAudit> {
  const audit = await auditMachine(projectDir, period);
  const studies = standingStudies(projectDir, audit.problems);
  return {
    machine: machineName(),
    verified: true,
    ...audit,
    advice: advise(audit, { studies, suite: builtInSuite(), launcher: launcher() }),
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
export function standingStudies(projectDir: string, problems: string[]): Results[] {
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
