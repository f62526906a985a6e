import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Option, type Command } from 'commander';
import { execa } from 'execa';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, ExplainedError, InputError } from '../../core/errors.ts';
import { renderCsv } from '../../core/report/csv.ts';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { runReport } from '../../core/report/run-report.ts';
import { combine, combinedReport, type Combined } from '../../core/run/combined.ts';
import { findCombined, openAsked } from '../../host/machine/combined.ts';
import { findRun } from '../../host/run/list.ts';
import type { Run } from '../../host/run/run.ts';
import { trialOutputOf } from '../../host/run/trial-files.ts';
import { resultsOf } from '../../host/run/verify.ts';
import { writeAtomic } from '../../host/system/files.ts';
import { action, type Invocation } from '../action.ts';
import { RUN } from '../flags.ts';
import { note } from '../terminal/output.ts';
import { FORCE_FLAG, reportOutput, type Format } from '../terminal/report-output.ts';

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
    .option(...FORCE_FLAG)
    .option('--json', 'the same as --format json')
    .addOption(
      new Option('--open', 'open report.html in your browser').conflicts(['format', 'output', 'json']),
    )
    .action(action(report));
}

async function report({ projectDir, args, options }: Invocation): Promise<number> {
  if (z.object({ open: z.boolean().optional() }).parse(options).open) return open(projectDir, args[0]);
  const { format, write } = reportOutput(options);
  const combined = findCombined(projectDir, args[0]);
  write(await (combined ? renderCombined(combined, format) : render(findRun(projectDir, args[0]), format)));
  return EXIT.ok;
}

async function open(projectDir: string, name: string | undefined): Promise<number> {
  const combined = findCombined(projectDir, name);
  const folder = combined ? openAsked(projectDir, combined.question.run_id) : findRun(projectDir, name);
  const page = folder.path('report.html');
  if (!existsSync(page))
    writeAtomic(
      page,
      await (combined ? renderCombined(combined, 'html') : render(findRun(projectDir, name), 'html')),
      0o600,
    );

  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  const child = execa(opener, [page], { detached: true, stdio: 'ignore', reject: false });
  child.unref();
  // xdg-open may stay for as long as the browser does, so only an early failure is waited for.
  const waiting = new AbortController();
  const ended = await Promise.race([child, sleep(2000, undefined, waiting)]);
  waiting.abort();
  if (ended?.failed)
    throw new ExplainedError({
      problem: `${opener} could not open the report.`,
      remedy: `Open ${page} in a browser.`,
    });
  note(`Opened ${page}`);
  return EXIT.ok;
}

async function render(run: Run, format: Format): Promise<string> {
  const results = resultsOf(run);
  if (format === 'json') return readFileSync(run.path('results.json'), 'utf8');
  if (format === 'csv') return renderCsv(results);
  const document = runReport(results, trialOutputOf(run, results.plan, await loadAgents()));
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
