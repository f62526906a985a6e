import type { Interval } from './statistics.ts';

/** A mean count, with about three digits. */
export function figure(value: number | null): string {
  if (value === null) return '–';
  const size = Math.abs(value);
  return String(Number(value.toFixed(size >= 100 ? 0 : size >= 10 ? 1 : 2)));
}

export function signed(value: number | null): string {
  return Number(figure(value)) > 0 ? `+${figure(value)}` : figure(value);
}

export function span(ends: Interval | null): string {
  return ends ? ends.map(signed).join(' to ') : '–';
}

export const percent = (share: number) => `${Math.round(100 * share)}%`;

export const inWords = (names: string[]) => new Intl.ListFormat('en-GB').format(names);
