import { readFileSync } from 'node:fs';
import { EXIT } from '../../core/errors.ts';
import { renderCsv } from '../../core/report/csv.ts';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { runReport } from '../../core/report/run-report.ts';
import { exhibitsOf } from '../../host/runs/exhibits.ts';
import { findRun } from '../../host/runs/list.ts';
import type { Run } from '../../host/runs/run.ts';
import type { Invocation } from '../action.ts';
import { reportOutput, type Format } from '../report-output.ts';
import { resultsOf } from '../results-of.ts';

export default async function report({ projectDir, args, options }: Invocation): Promise<number> {
  const { format, write } = reportOutput(options);
  write(await render(findRun(projectDir, args[0]), format));
  return EXIT.ok;
}

async function render(run: Run, format: Format): Promise<string> {
  const results = resultsOf(run);
  if (format === 'json') return readFileSync(run.path('results.json'), 'utf8');
  if (format === 'csv') return renderCsv(results);
  const document = runReport(results, exhibitsOf(run));
  return format === 'html' ? renderHtml(document) : renderMarkdown(document);
}
