/** A folder's name may hold spaces, so only these marks tell that a path has ended and the sentence goes on. */
const SENTENCE = [
  '["`]|: ',
  String.raw`\.(?:jsonl?|ya?ml|md|csv|html|log|txt|xml)[.,;')]* `,
  String.raw` [a-z]+\)?\. |[')][.,;] [A-Z][a-z]* [a-z]`,
  // Another path begins.
  String.raw`\s['(~]*\/`,
  // The next slash is that of a date or a fraction.
  String.raw`[\s('][\d.]+(?:\/\d+){1,2}(?![\w/-]|\.\w)`,
].join('|');
const FOLDER = String.raw`(?![^/\n]*?(?:${SENTENCE}))[^/\n]+\/`;
const FOLDERS = new RegExp(String.raw`(?:file:\/\/|(?<![\w.:/])~?)\/(?!\s)(?:${FOLDER})+(?=[^/\s])`, 'g');

/** A value fit for Temporal, which others may read: each path cut to its last name, and no email address. */
export function redacted<Value>(value: Value): Value {
  const redact = (text: string) =>
    text.replace(FOLDERS, '').replace(/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, '(an address)');
  return value === undefined
    ? value
    : (JSON.parse(
        JSON.stringify(value, (_key, inner: unknown) => (typeof inner === 'string' ? redact(inner) : inner)),
      ) as Value);
}
