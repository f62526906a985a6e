import * as z from 'zod';
import { EXIT } from '../../core/errors.ts';
import { summarise } from '../../core/profiles/profile.ts';
import { figure } from '../../core/rules/style/figures.ts';
import { listProfiles, readProfile } from '../../host/profiles.ts';
import type { Invocation } from '../action.ts';
import { print, printJson, printTable } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default function list({ projectDir, options }: Invocation): number {
  const profiles = [...listProfiles(projectDir).keys()].map((name) => ({
    name,
    ...summarise(readProfile(projectDir, name)),
  }));
  if (Options.parse(options).json) printJson({ profiles });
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
