import { describeCause, EXIT, explain, type Cause } from '../../core/errors.ts';
import { hanging, oneLine, printable } from '../../core/printable.ts';

/** A result, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  // JSON leaves some control characters raw. They lie inside strings, where their escapes mean the same.
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[^\n]+/g, oneLine)}\n`);
}

/** Progress or an explanation, on stderr. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printTable(header: string[], rows: string[][]): void {
  const table = [header, ...rows].map((row) => row.map((cell) => printable(cell).replaceAll('\n', ' ')));
  const widths = header.map((_, column) => Math.max(...table.map((row) => row[column]?.length ?? 0)));
  for (const row of table)
    print(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
}

/** Says what went wrong and what to do next, and gives the exit code. */
export function reportFailure(error: unknown, asJson: boolean): number {
  if (error instanceof Error && error.name === 'AbortError') return EXIT.interrupted;
  const { causes, exitCode } = explain(error);
  for (const cause of causes) note(`calibrate: ${hanging(describeCause(cause))}`);
  if (process.env['CALIBRATE_DEBUG']) console.error(error);
  if (asJson) printJson({ error: causes });
  return exitCode;
}

export interface Check {
  name: string;
  ok: boolean;
  causes: Cause[];
}

export function listChecks(faults: Map<string, Cause[]>): Check[] {
  return [...faults].map(([name, causes]) => ({ name, ok: causes.length === 0, causes }));
}

export function printChecks(checks: Check[]): void {
  for (const { name, ok, causes } of checks) {
    print(`${ok ? 'ok  ' : 'FAIL'}  ${name}`);
    for (const { problem, remedy } of causes) print(`      ${problem}\n      ${remedy}`);
  }
}
