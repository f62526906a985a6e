import { hostname } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import * as z from 'zod';
import { advise } from '../../core/audit/advice/index.ts';
import { checkClaims } from '../../core/audit/claims/check.ts';
import { parseClaims } from '../../core/audit/claims/file.ts';
import { compareAudits, parseSavedAudit } from '../../core/audit/compare.ts';
import { parsePeriod } from '../../core/audit/days.ts';
import { machineReport, type MachineAudit } from '../../core/audit/report/machine.ts';
import { EXIT } from '../../core/errors.ts';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { plural, printable, shellQuote } from '../../core/text.ts';
import { auditMachine } from '../../host/audit/audit.ts';
import { localEvidence } from '../../host/audit/evidence.ts';
import { planSkillTrims } from '../../host/audit/trim-skills.ts';
import { MEGABYTE, readUserText } from '../../host/files.ts';
import { PACKAGE_DIR } from '../../host/paths.ts';
import type { Invocation } from '../action.ts';
import { note, print, printJson } from '../output.ts';
import { createStatusLine } from '../terminal.ts';

const Options = z.object({
  since: z.string().optional(),
  until: z.string().optional(),
  claims: z.string().optional(),
  against: z.string().optional(),
  trimSkills: z.boolean().default(false),
  format: z.enum(['markdown', 'html', 'json']),
  json: z.boolean().default(false),
});

export default async function audit({ projectDir, options: typed }: Invocation): Promise<number> {
  const options = Options.parse(typed);
  const format = options.json ? 'json' : options.format;
  if (options.trimSkills) return printTrims(projectDir, format === 'json');

  const asked = parsePeriod(options);
  const { claims, period } = options.claims
    ? parseClaims(readUserText(options.claims), options.claims, asked)
    : { claims: undefined, period: asked };
  const before =
    options.against && parseSavedAudit(readUserText(options.against, 32 * MEGABYTE), options.against);

  const status = createStatusLine();
  status.show('Reading transcripts');
  const measured = await auditMachine(projectDir, period);
  status.clear();
  const machine = hostname().split('.')[0]?.toLowerCase() ?? '';
  const here = { ...measured, machine, verified: true } as const;
  const result: MachineAudit = {
    ...here,
    claims: claims && checkClaims(claims, localEvidence(measured, machine)),
    against: before ? compareAudits(before, here) : undefined,
    advice: advise(measured, launcher()),
  };
  if (format === 'json') printJson(result);
  else print((await (format === 'html' ? renderHtml : renderMarkdown)(machineReport(result))).trimEnd());
  return EXIT.ok;
}

/** A hook has the user's everyday PATH, without the folders that npm adds for one command. */
function launcher(): string {
  const installed = which.sync('calibrate', { nothrow: true });
  if (installed && !installed.includes('node_modules')) return 'calibrate';
  return `node ${shellQuote(join(PACKAGE_DIR, 'bin', 'calibrate.js'))}`;
}

function printTrims(projectDir: string, asJson: boolean): number {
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
