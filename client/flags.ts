import { InvalidArgumentError } from 'commander';
import ms, { type StringValue } from 'ms';

export const JSON_FLAG = ['--json', 'print one JSON object and nothing else'] as const;
export const EXPERIMENT = [
  '[experiment]',
  'a built-in experiment or experiments/NAME.yaml (default: quick)',
] as const;

export function percent(text: string): number {
  const value = Number(text.replace(/%$/, ''));
  if (value >= 1 && value <= 100) return value;
  throw new InvalidArgumentError('Give a number from 1 to 100.');
}

export function amountInDollars(text: string): number {
  if (/^\$?\d+(\.\d+)?$/.test(text) && Number(text.replace('$', '')) > 0)
    return Number(text.replace('$', ''));
  throw new InvalidArgumentError('Give an amount above 0, such as 50 or 12.50.');
}

export function milliseconds(text: string): number {
  const value = /[a-z]$/i.test(text.trim()) ? ms(text.trim() as StringValue) : Number.NaN;
  if (value >= 1000) return value;
  throw new InvalidArgumentError('Give a second or more, with a unit: 30s, 2m or 1h.');
}

export function machineList(text: string): string[] {
  const names = text
    .split(',')
    .map((name) => name.trim().toLowerCase())
    .filter(Boolean);
  if (names.length > 0 && names.every((name) => /^[a-z0-9][a-z0-9-]{0,39}$/.test(name)))
    return [...new Set(names)];
  throw new InvalidArgumentError('Give machine names as `calibrate status` shows them, with commas between.');
}

export const MACHINE = [
  '--machine <name>',
  "this machine's name (default: the one last used, else the short host name)",
] as const;

export const RUN = ['[run]', 'a run id, or a unique part of one (default: the newest)'] as const;

export function wholeNumberUpTo(limit: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= limit) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${limit}.`);
  };
}
