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
