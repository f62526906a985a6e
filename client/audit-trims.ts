import { EXIT } from '../core/errors.ts';
import { plural, printable } from '../core/text.ts';
import { planSkillTrims } from '../host/audit/trim-skills.ts';
import { note, printJson } from './output.ts';

/** `audit --trim-skills`. Stdout holds the patch alone. */
export function printTrims(projectDir: string, asJson: boolean): number {
  const skills = planSkillTrims(projectDir);
  const patch = skills.map((skill) => skill.patch).join('');
  const saved = skills.reduce((sum, skill) => sum + skill.estimated_tokens_saved, 0);
  if (asJson) printJson({ format: 1, estimated_tokens_saved: saved, skills });
  // A patch has to keep its files' carriage returns.
  else process.stdout.write(process.stdout.isTTY ? printable(patch) : patch);
  note(
    skills.length === 0
      ? 'No description among your own and this project’s skills is long enough to trim.'
      : `This would trim ${plural(skills.length, 'skill')} by about ${plural(saved, 'token')} a turn. Nothing has been changed.\n` +
          'The model chooses a skill by its description, so check that each still says when it applies.\n' +
          'To apply: calibrate audit --trim-skills > skills.patch && patch -p1 -d / < skills.patch',
  );
  return EXIT.ok;
}
