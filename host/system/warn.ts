import { printable } from '../../core/printable.ts';

const given = new Set<string>();

/** For a fault that stops nothing. Each is said once, however often it is met. */
export function warn(text: string): void {
  if (!given.has(text)) process.stderr.write(`Warning: ${printable(text)}\n`);
  given.add(text);
}
