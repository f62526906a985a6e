import { oneLine, printable } from '../core/text.ts';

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
