import { readFileSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import * as z from 'zod';
import { EXIT } from '../../core/errors.ts';
import { renderCsv } from '../../core/report/csv.ts';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { runReport } from '../../core/report/run-report.ts';
import { writeAtomic } from '../../host/files.ts';
import { exhibitsOf } from '../../host/runs/exhibits.ts';
import { findRun } from '../../host/runs/list.ts';
import type { Run } from '../../host/runs/run.ts';
import type { Invocation } from '../action.ts';
import { note } from '../output.ts';
import { resultsOf } from '../results-of.ts';

const Format = z.enum(['md', 'markdown', 'html', 'csv', 'json']);
const Options = z.object({
  format: Format.optional(),
  json: z.boolean().default(false),
  output: z.string().optional(),
});

export default async function report({ projectDir, args, options }: Invocation): Promise<number> {
  const { format, json, output } = Options.parse(options);
  const byExtension = Format.safeParse(
    extname(output ?? '')
      .slice(1)
      .toLowerCase(),
  ).data;
  const text = await render(findRun(projectDir, args[0]), json ? 'json' : (format ?? byExtension ?? 'md'));
  if (output === undefined) process.stdout.write(text);
  else {
    writeAtomic(resolve(output), text);
    note(`Wrote ${resolve(output)}`);
  }
  return EXIT.ok;
}

async function render(run: Run, format: z.infer<typeof Format>): Promise<string> {
  const results = resultsOf(run);
  if (format === 'json') return readFileSync(run.path('results.json'), 'utf8');
  if (format === 'csv') return renderCsv(results);
  const document = runReport(results, exhibitsOf(run));
  return format === 'html' ? renderHtml(document) : renderMarkdown(document);
}
