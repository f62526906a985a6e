import { readFileSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { EXIT, InputError } from '../../core/errors.ts';
import { renderCsv } from '../../core/report/csv.ts';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { runReport } from '../../core/report/run-report.ts';
import { combine, combinedReport, type Combined } from '../../core/run/combined.ts';
import { findCombined } from '../../host/machine/combined.ts';
import { findRun } from '../../host/run/list.ts';
import type { Run } from '../../host/run/run.ts';
import { trialOutputOf } from '../../host/run/trial-files.ts';
import { resultsOf } from '../../host/run/verify.ts';
import { action, type Invocation } from '../action.ts';
import { RUN } from '../flags.ts';
import { reportOutput, type Format } from '../terminal/report-output.ts';

export function declare(command: Command): void {
  command
    .argument(...RUN)
    .addOption(
      new Option('-f, --format <format>', 'default: by the output file, else md').choices([
        'md',
        'markdown',
        'html',
        'csv',
        'json',
      ]),
    )
    .option('-o, --output <file>', 'write to a file')
    .option('--json', 'the same as --format json')
    .action(action(report));
}

async function report({ projectDir, args, options }: Invocation): Promise<number> {
  const { format, write } = reportOutput(options);
  const combined = findCombined(projectDir, args[0]);
  write(await (combined ? renderCombined(combined, format) : render(findRun(projectDir, args[0]), format)));
  return EXIT.ok;
}

async function render(run: Run, format: Format): Promise<string> {
  const results = resultsOf(run);
  if (format === 'json') return readFileSync(run.path('results.json'), 'utf8');
  if (format === 'csv') return renderCsv(results);
  const document = runReport(results, trialOutputOf(run));
  return format === 'html' ? renderHtml(document) : renderMarkdown(document);
}

async function renderCombined(combined: Combined, format: Format): Promise<string> {
  if (format === 'json') return `${JSON.stringify(combine(combined), null, 2)}\n`;
  if (format !== 'csv') return (format === 'html' ? renderHtml : renderMarkdown)(combinedReport(combined));
  throw new InputError({
    problem: `The trials of ${combined.question.run_id} stay on the machines that ran them.`,
    remedy: "Ask each machine for its own run's CSV.",
  });
}
