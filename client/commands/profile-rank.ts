import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
import { summarise } from '../../core/profiles/profile.ts';
import { rankArms, type RankedArm } from '../../core/profiles/ranking.ts';
import { percent, signed } from '../../core/rules/style/figures.ts';
import { readProfile } from '../../host/profiles.ts';
import { findRun } from '../../host/runs/list.ts';
import type { Invocation } from '../action.ts';
import { fingerprintsOfRun, styleRuns } from '../fingerprints.ts';
import { note, print, printJson, printTable } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default function rank({ projectDir, args: [name = '', ...asked], options }: Invocation): number {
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
  if (Options.parse(options).json) printJson({ profile: summarise(target), ranked, not_ranked });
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
