import { stripVTControlCharacters } from 'node:util';

/** Text from a user or a model, made unable to steer a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .replace(/[\u2028\u2029]/g, ' ');
}

/** A name or a sentence that must stay on its line. Whatever could break, reorder or steer it is spelled as in JSON. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/gu, (character) =>
    character < ' '
      ? JSON.stringify(character).slice(1, -1)
      : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A message that may quote lines of output. They are indented, so that none can pass for a line of ours. */
export function hanging(text: string): string {
  return printable(text).replace(/\n(?! {4})/g, '\n    ');
}

/** The start and the end of a long text, since an error may be at either. */
export function abridged(text: string, most: number): string {
  const gap = '\n[…]\n';
  const half = Math.floor((most - gap.length) / 2);
  return text.length > most ? `${text.slice(0, half)}${gap}${text.slice(-half)}` : text;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString('en-US')} ${count === 1 ? noun : nouns}`;
}

export function dollars(amount: number): string {
  return `${amount < 0 ? '-' : ''}$${Math.abs(amount).toFixed(Math.abs(amount) < 1 ? 4 : 2)}`;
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
