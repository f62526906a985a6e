/** The start and the end of a long text, since an error may be at either. */
export function abridged(text: string, most: number): string {
  const gap = '\n[…]\n';
  const half = Math.floor((most - gap.length) / 2);
  return text.length > most ? `${text.slice(0, half)}${gap}${text.slice(-half)}` : text;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString('en-US')} ${count === 1 ? noun : nouns}`;
}

/** In cents, unless it or one of the amounts that it stands beside is under ten of them. */
export function dollars(amount: number, beside: (number | null)[] = []): string {
  const isSmall = [amount, ...beside].some((each) => each && Math.abs(each) < 0.1);
  return `${amount < 0 ? '-' : ''}$${Math.abs(amount).toFixed(isSmall ? 4 : 2)}`;
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 120) return `${whole} s`;
  if (whole < 2 * 3600) return `${Math.round(whole / 60)} min`;
  return whole < 48 * 3600 ? `${Math.round(whole / 3600)} h` : `${Math.round(whole / 86_400)} days`;
}

/** One word for a POSIX shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** Lines that set these variables in a POSIX shell. */
export function exportsOf(variables: Record<string, string>): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${shellQuote(value)}\n`)
    .join('');
}

/** A share of the weekly allowance, from 0 to 1, no more exactly than it is known. */
export const shareOfWeek = (share: number) =>
  share < 0.01 ? 'under 1%' : `about ${Math.round(share * 100)}%`;

const FRACTIONS: [number, string][] = [
  [1 / 10, 'a tenth'],
  [1 / 8, 'an eighth'],
  [1 / 6, 'a sixth'],
  [1 / 5, 'a fifth'],
  [1 / 4, 'a quarter'],
  [1 / 3, 'a third'],
  [2 / 5, 'two fifths'],
  [1 / 2, 'half'],
  [2 / 3, 'two thirds'],
  [3 / 4, 'three quarters'],
];

/** What a subscriber gains if a task solved costs `ratio` times as much as before. Undefined if that is next to nothing. */
export function moreWork(ratio: number): string | undefined {
  const gain = 1 / ratio - 1;
  if (!(gain >= 0.08) || !Number.isFinite(gain)) return undefined;
  const times = Math.round(2 * (1 + gain)) / 2;
  if (gain > 0.87) return `about ${times === 2 ? 'twice' : `${times} times`} the work in the same week`;
  const [, words] = FRACTIONS.reduce((best, each) =>
    Math.abs(each[0] - gain) < Math.abs(best[0] - gain) ? each : best,
  );
  return words === 'half'
    ? 'about half as much work again in the same week'
    : `about ${words} more work in the same week`;
}

export function versionNumber(versionOutput: string): string | undefined {
  return /\d+\.\d+\.\d+\S*/.exec(versionOutput)?.[0];
}
