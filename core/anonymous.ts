/** What names a user. Each key is a text, and its value what is written in its place. */
export type Identity = Map<string, string>;

/** A text fit for a public bug report. */
export function anonymous(text: string, identity: Identity): string {
  const general = text
    .replace(/(?<=:\/\/)[^\s/]+@/g, '')
    .replace(/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, '(an address)')
    .replace(/\bsk-ant-[\w-]+/g, '(a secret)');
  const known = [...identity.keys()]
    .filter((each) => /[\p{L}\d]/u.test(each))
    .sort((a, b) => b.length - a.length)
    .map((each) => each.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  if (known.length === 0) return general;
  const whole = new RegExp(`(?:(?=/)|(?<![\\p{L}\\d]))(?:${known.join('|')})(?![\\p{L}\\d])`, 'gu');
  return general.replace(whole, (found) => identity.get(found) ?? '');
}
