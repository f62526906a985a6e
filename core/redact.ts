/** A value fit for Temporal, which others may read: each path cut to its last name, and no email address. */
export function redacted<Value>(value: Value): Value {
  const redact = (text: string) =>
    text
      .replace(/(?<![\w.:/])~?\/(?:[^/\n]*[^/\s]\/)+(?=[^/\s])/g, '')
      .replace(/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, '(an address)');
  return value === undefined
    ? value
    : (JSON.parse(
        JSON.stringify(value, (_key, inner: unknown) => (typeof inner === 'string' ? redact(inner) : inner)),
      ) as Value);
}
