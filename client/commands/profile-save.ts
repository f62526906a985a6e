import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
import { summarise, type Fingerprint } from '../../core/profiles/profile.ts';
import { CONSTANTS } from '../../core/rules/style/terms.ts';
import { plural } from '../../core/text.ts';
import { saveProfile } from '../../host/profiles.ts';
import { findRun } from '../../host/runs/list.ts';
import type { Run } from '../../host/runs/run.ts';
import type { Invocation } from '../action.ts';
import { fingerprintsOfRun, styleRuns } from '../fingerprints.ts';
import { print, printJson } from '../output.ts';

const Options = z.object({
  arm: z.string().trim().toLowerCase().optional(),
  force: z.boolean().default(false),
  json: z.boolean().default(false),
});

export default function saveAs({ projectDir, args: [name = '', asked], options }: Invocation): number {
  const { arm, force, json } = Options.parse(options);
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
