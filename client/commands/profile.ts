import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
import { figure, percent, signed } from '../../core/rules/style/figures.ts';
import { CONSTANTS } from '../../core/rules/style/terms.ts';
import { plural } from '../../core/text.ts';
import { listProfiles, readProfile, saveProfile } from '../../features/profiles/files.ts';
import { fingerprintsOf, summarise, type Fingerprint } from '../../features/profiles/profile.ts';
import { rankArms, type RankedArm } from '../../features/profiles/ranking.ts';
import { findRun, listRuns, type ListedRun } from '../../host/run/list.ts';
import type { Run } from '../../host/run/run.ts';
import { resultsOf } from '../../host/run/verify.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { note, print, printJson, printTable } from '../terminal/output.ts';

export function declare(profile: Command): void {
  declareSave(profile);
  declareList(profile);
  declareRank(profile);
}

function declareSave(profile: Command): void {
  profile
    .command('save')
    .description("save an arm's counts from a style run as profiles/NAME.json")
    .argument('<name>', 'what to call the profile')
    .argument('[run]', 'a run id, or part of one (default: the newest style run)')
    .option('--arm <arm>', 'the arm to save (default: the candidate)')
    .option('--force', 'replace a profile of that name')
    .option(...JSON_FLAG)
    .action(action(saveAs));
}

const SaveOptions = z.object({
  arm: z.string().trim().toLowerCase().optional(),
  force: z.boolean().default(false),
  json: z.boolean().default(false),
});

function saveAs({ projectDir, args: [name = '', asked], options }: Invocation): number {
  const { arm, force, json } = SaveOptions.parse(options);
  const run = asked === undefined ? newestStyleRun(projectDir) : findRun(projectDir, asked);
  const fingerprint = chooseArm(fingerprintsOfRun(run), arm);
  const summary = summarise(fingerprint);
  if (summary.prompts < CONSTANTS.fewest_prompts) {
    throw new InputError({
      problem: `${summary.arm} answered ${plural(summary.prompts, 'prompt')} in ${run.id}, and a profile needs ${CONSTANTS.fewest_prompts}.`,
      remedy: 'Run it on more prompts.',
    });
  }
  const path = saveProfile(projectDir, name, fingerprint, force);
  if (json) printJson({ path, ...summary });
  else {
    print(
      `${summary.rehearsal ? 'REHEARSAL: ' : ''}Saved ${summary.arm} (${summary.setting}), from ${plural(summary.prompts, 'prompt')} of ${run.id}.`,
    );
    print(`Profile: ${path}`);
  }
  return EXIT.ok;
}

/** A rehearsal stands in only where there is no real run. */
function newestStyleRun(projectDir: string): Run {
  const runs = styleRuns(projectDir);
  const newest = runs.findLast(({ record }) => !record.rehearsal) ?? runs.at(-1);
  if (newest) return newest.run;
  throw new InputError({
    problem: `No run of the style rule in ${projectDir} has ended on valid evidence.`,
    remedy: 'Make one with `calibrate run style`.',
  });
}

function chooseArm(arms: Fingerprint[], asked: string | undefined): Fingerprint {
  const chosen = asked === undefined ? arms.at(-1) : arms.find(({ arm }) => arm === asked);
  if (chosen) return chosen;
  throw new InputError({
    problem: `That run has no arm "${asked}".`,
    remedy: `Give --arm ${arms.map(({ arm }) => arm).join(' or ')}.`,
  });
}

function declareList(profile: Command): void {
  profile
    .command('list')
    .description("show the project's profiles")
    .option(...JSON_FLAG)
    .action(action(list));
}

const ListOptions = z.object({ json: z.boolean().default(false) });

function list({ projectDir, options }: Invocation): number {
  const profiles = [...listProfiles(projectDir).keys()].map((name) => ({
    name,
    ...summarise(readProfile(projectDir, name)),
  }));
  if (ListOptions.parse(options).json) printJson({ profiles });
  else if (profiles.length === 0)
    print('No profiles yet. `calibrate profile save NAME` keeps an arm of a style run.');
  else {
    const rows = profiles.map(({ name, rehearsal, prompts, means, setting }) => [
      `${name}${rehearsal ? ' (REHEARSAL)' : ''}`,
      String(prompts),
      figure(means.words),
      figure(means.hedges),
      setting,
    ]);
    printTable(['PROFILE', 'PROMPTS', 'WORDS', 'HEDGES', 'SETTING'], rows);
  }
  return EXIT.ok;
}

function declareRank(profile: Command): void {
  profile
    .command('rank')
    .description('rank arms by their distance to a profile, closest first')
    .argument('<name>', 'the profile')
    .argument('[run...]', "the runs whose arms to rank (default: all the project's style runs)")
    .option(...JSON_FLAG)
    .action(action(rank));
}

const RankOptions = z.object({ json: z.boolean().default(false) });

function rank({ projectDir, args: [name = '', ...asked], options }: Invocation): number {
  const target = readProfile(projectDir, name);
  const runs =
    asked.length > 0
      ? asked.map((id) => findRun(projectDir, id))
      : styleRuns(projectDir)
          .filter(({ record }) => record.rehearsal === target.rehearsal)
          .map(({ run }) => run);
  const once = [...new Map(runs.map((run) => [run.id, run])).values()];
  const { ranked, not_ranked } = rankArms(target, once.flatMap(fingerprintsOfRun));
  for (const { arm, run_id, reason } of not_ranked) note(`Not ranked: ${arm} of ${run_id}. ${reason}`);
  if (ranked.length === 0) {
    throw new InputError({
      problem: `No arm here can be compared with the profile "${name}".`,
      remedy: 'Run a style experiment on the prompts that it was made from.',
    });
  }
  if (RankOptions.parse(options).json) printJson({ profile: summarise(target), ranked, not_ranked });
  else {
    print(
      `${target.rehearsal ? 'REHEARSAL: ' : ''}Distance to ${name} (${target.setting}), in bands, with 90% intervals`,
    );
    printTable(['RANK', 'ARM', 'DISTANCE', 'CLOSEST', 'LARGEST GAP', 'RUN', 'SETTING'], ranked.map(rowOf));
  }
  return EXIT.ok;
}

function rowOf({ rank_interval_90: [best, worst], largest_gap: gap, ...arm }: RankedArm): string[] {
  return [
    best === worst ? String(arm.rank) : `${arm.rank} (${best}-${worst})`,
    arm.arm,
    `${arm.distance.toFixed(2)} (${arm.interval_90.map((end) => end.toFixed(2)).join('-')})`,
    percent(arm.closest_share),
    gap ? `${gap.counter} ${signed(gap.bands)}` : '-',
    arm.run_id,
    arm.setting,
  ];
}

/** The project's runs of the style rule that ended on valid evidence, oldest first. */
export function styleRuns(projectDir: string): ListedRun[] {
  return listRuns(projectDir).filter(
    ({ run, record }) => record.rule === 'style' && run.status().summary?.valid,
  );
}

export function fingerprintsOfRun(run: Run): Fingerprint[] {
  const results = resultsOf(run);
  if (results.plan.rule === 'style' && results.verdict.valid) return fingerprintsOf(results);
  throw new InputError({
    problem: `${run.id} ${results.plan.rule === 'style' ? 'ended without valid evidence' : 'is not a run of the style rule'}.`,
    remedy: 'Take another from `calibrate history`, or make one with `calibrate run style`.',
  });
}
