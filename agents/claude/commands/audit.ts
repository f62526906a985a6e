import { Option, type Command } from 'commander';
import * as z from 'zod';
import { action, type Invocation } from '../../../client/action.ts';
import { machineList, milliseconds } from '../../../client/flags.ts';
import { note, printJson } from '../../../client/terminal/output.ts';
import { createStatusLine } from '../../../client/terminal/prompts.ts';
import { FORCE_FLAG, reportOutput } from '../../../client/terminal/report-output.ts';
import { EXIT, InputError } from '../../../core/errors.ts';
import { printable } from '../../../core/printable.ts';
import type { Report } from '../../../core/report/document.ts';
import { renderHtml } from '../../../core/report/html.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { plural } from '../../../core/text.ts';
import { parsePeriod } from '../../../features/audit/days.ts';
import { MEGABYTE, readUserText } from '../../../host/system/files.ts';
import { checkClaims, combinedEvidence, type Evidence } from '../audit/claims/check.ts';
import { parseClaims } from '../audit/claims/file.ts';
import { compareAudits, parseSavedAudit, type SavedAudit } from '../audit/compare.ts';
import { auditWithAdvice, localEvidence } from '../audit/measure.ts';
import type { Checks } from '../audit/report/checks.ts';
import { combinedReport } from '../audit/report/combined.ts';
import { machineReport } from '../audit/report/machine.ts';
import { isSaving, planSkillTrims } from '../audit/trim-skills.ts';

export function declare(command: Command): void {
  command
    .option('--since <day>', 'the first day to count, as YYYY-MM-DD in local time')
    .option('--until <day>', 'the last day to count')
    .option('--on <machines>', 'add up the totals of these machines, such as imac,macbook', machineList)
    .addOption(
      new Option('--wait <time>', 'with --on: how long a machine may stay silent')
        .argParser(milliseconds)
        .default(120_000, '2m'),
    )
    .option('--claims <file>', 'check the figures and file names that a YAML file asserts')
    .option('--against <audit>', 'show before and after, from the saved output of `audit --json`')
    .addOption(
      new Option(
        '--trim-skills',
        'print a patch that shortens long skill descriptions, in place of the report',
      ).conflicts(['on', 'claims', 'against', 'format', 'output']),
    )
    .addOption(
      new Option('-f, --format <format>', 'default: by the output file, else md').choices([
        'md',
        'markdown',
        'html',
        'json',
      ]),
    )
    .option('-o, --output <file>', 'write to a file')
    .option(...FORCE_FLAG)
    .option('--json', 'the same as --format json')
    .action(action(audit));
}

const Options = z.object({
  since: z.string().optional(),
  until: z.string().optional(),
  claims: z.string().optional(),
  against: z.string().optional(),
  on: z.array(z.string()).optional(),
  wait: z.number(),
  trimSkills: z.boolean().default(false),
});

async function audit({ projectDir, options: typed }: Invocation): Promise<number> {
  const options = Options.parse(typed);
  const { format, write } = reportOutput(typed);
  if (options.trimSkills) return printTrims(projectDir, format === 'json');
  if (format === 'csv')
    throw new InputError({ problem: 'An audit has no CSV form.', remedy: 'Ask for .md, .html or .json.' });

  const asked = parsePeriod(options);
  const { claims, period } =
    options.claims === undefined
      ? { claims: undefined, period: asked }
      : parseClaims(readUserText(options.claims), options.claims, asked);
  const before =
    options.against === undefined
      ? undefined
      : parseSavedAudit(readUserText(options.against, 32 * MEGABYTE), options.against);

  async function deliver<Audit extends SavedAudit>(
    measured: Audit,
    evidence: Evidence,
    report: (audit: Audit & Checks) => Report,
  ) {
    const result = {
      ...measured,
      claims: claims && checkClaims(claims, evidence),
      against: before && compareAudits(before, measured),
    };
    if (format === 'json') write(`${JSON.stringify(result, null, 2)}\n`);
    else write(await (format === 'html' ? renderHtml : renderMarkdown)(report(result)));
    return result.verified ? EXIT.ok : EXIT.noValidEvidence;
  }

  if (options.on) {
    const { auditOn } = await import('./audit-on-machines.ts');
    const combined = await auditOn({ machines: options.on, period, waitMs: options.wait });
    return deliver(combined, combinedEvidence(combined), combinedReport);
  }
  const status = createStatusLine();
  status.show('Reading transcripts, and asking Claude Code what it loads');
  const here = await auditWithAdvice(projectDir, period).finally(() => status.clear());
  return deliver(here, localEvidence(here, here.machine), machineReport);
}

/** `audit --trim-skills`. Stdout holds the patch alone. */
async function printTrims(projectDir: string, asJson: boolean): Promise<number> {
  const planned = await planSkillTrims(projectDir);
  const { skills, saved } =
    planned.saved === null || isSaving(planned.saved) ? planned : { skills: [], saved: 0 };
  const patch = skills.map((skill) => skill.patch).join('');
  if (asJson) printJson({ format: 1, estimated_tokens_saved: saved, skills });
  // A patch has to keep its files' carriage returns.
  else process.stdout.write(process.stdout.isTTY ? printable(patch) : patch);
  note(
    skills.length === 0
      ? planned.skills.length > 0
        ? 'Trimming would save nothing. Claude Code already cuts your list of skills to a fixed size, and would fill the room with other descriptions.'
        : 'No description among your own and this project’s skills is long enough to trim.'
      : `This would trim ${plural(skills.length, 'skill')}${saved === null ? '. Claude Code could not be asked what that saves' : ` by about ${plural(saved, 'token')} a turn`}. Nothing has been changed.\n` +
          'The model chooses a skill by its description, so check that each still says when it applies.\n' +
          'To apply: calibrate audit --trim-skills | patch -p1 -d /',
  );
  return EXIT.ok;
}
