import * as z from 'zod';
import { checkClaims, type Evidence } from '../../core/audit/claims/check.ts';
import { parseClaims } from '../../core/audit/claims/file.ts';
import { combinedEvidence } from '../../core/audit/combine.ts';
import { compareAudits, parseSavedAudit, type SavedAudit } from '../../core/audit/compare.ts';
import { parsePeriod } from '../../core/audit/days.ts';
import type { Checks } from '../../core/audit/report/checks.ts';
import { combinedReport } from '../../core/audit/report/combined.ts';
import { machineReport } from '../../core/audit/report/machine.ts';
import { EXIT, InputError } from '../../core/errors.ts';
import type { Report } from '../../core/report/document.ts';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { auditWithAdvice } from '../../host/audit/advice.ts';
import { localEvidence } from '../../host/audit/evidence.ts';
import { MEGABYTE, readUserText } from '../../host/files.ts';
import type { Invocation } from '../action.ts';
import { printTrims } from '../audit-trims.ts';
import { reportOutput } from '../report-output.ts';
import { createStatusLine } from '../terminal.ts';

const Options = z.object({
  since: z.string().optional(),
  until: z.string().optional(),
  claims: z.string().optional(),
  against: z.string().optional(),
  on: z.array(z.string()).optional(),
  wait: z.number(),
  trimSkills: z.boolean().default(false),
});

export default async function audit({ projectDir, options: typed }: Invocation): Promise<number> {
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
    const { auditOn } = await import('../audit-on.ts');
    const combined = await auditOn({ machines: options.on, period, waitMs: options.wait });
    return deliver(combined, combinedEvidence(combined), combinedReport);
  }
  const status = createStatusLine();
  status.show('Reading transcripts');
  const here = await auditWithAdvice(projectDir, period).finally(() => status.clear());
  return deliver(here, localEvidence(here, here.machine), machineReport);
}
