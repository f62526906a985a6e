// Finds keys, tokens and passwords in a user's text, before it is stored or shown.

const LEFT_OUT = '(a key is left out here)';

/** What the scanner's own rules miss: keys that are encrypted or have headers, and some common tokens. */
const OTHER_KEYS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?!-----)[^]){16,20000}-----END [A-Z ]*-----/g,
  /^PuTTY-User-Key-File-\d[^]{0,20000}?^Private-MAC.*/gm,
  /\b(?:sk-ant-[a-z]+\d\d-|[rs]k_live_|glpat-|AIza|AGE-SECRET-KEY-1)[\w-]{20,}/g,
  /\bA[KS]IA(?!\w*EXAMPLE)[A-Z0-9]{16}\b/g,
];

/** Instructions often give the address of a database for tests, whose password guards nothing. */
const LOCAL_ADDRESS = /^[\w+:]+:\/\/[^@\s]*@(?:localhost|127\.0\.0\.1)(?![\w.-])/;

/** No rule's pattern reaches across it. */
const BETWEEN_TEXTS = '\n\0\n';

type Range = readonly [start: number, end: number];

/** A copy of a value in which each key, with the rest of its line, is replaced by a note. */
export async function maskKeys<Value>(value: Value): Promise<Value> {
  const texts = new Set<string>();
  const json = JSON.stringify(value, (_name, inner: unknown) => {
    if (typeof inner === 'string') texts.add(inner);
    return inner;
  });
  const masked = await maskEach([...texts]);
  if (masked.size === 0) return value;
  return JSON.parse(json, (_name, inner: unknown) =>
    typeof inner === 'string' ? (masked.get(inner) ?? inner) : inner,
  ) as Value;
}

/** Whether `maskKeys` took a key out of this value. */
export const wasMasked = (value: unknown) => JSON.stringify(value ?? '').includes(LEFT_OUT);

/** Only the texts that hold a key. They are scanned as one, since the scanner keeps a record of each call for ever. */
async function maskEach(texts: string[]): Promise<Map<string, string>> {
  const found = await scan(texts.join(BETWEEN_TEXTS));
  const masked = new Map<string, string>();
  let offset = 0;
  for (const text of texts) {
    const own = found
      .filter(([start]) => start >= offset && start < offset + text.length)
      .map(([start, end]): Range => [start - offset, end - offset]);
    const others = OTHER_KEYS.flatMap((pattern) => [...text.matchAll(pattern)]).map(
      ({ 0: key, index }): Range => [index, index + key.length],
    );
    if (own.length + others.length > 0) masked.set(text, withoutRanges(text, [...own, ...others]));
    offset += text.length + BETWEEN_TEXTS.length;
  }
  return masked;
}

async function scan(content: string): Promise<Range[]> {
  const [{ lintSource }, { rules }] = await Promise.all([
    import('@secretlint/core'),
    import('@secretlint/secretlint-rule-preset-recommend'),
  ]);
  // A comment in one text must not turn the search off in the others.
  const scanners = rules
    .map((rule) => ({ id: rule.meta.id, rule }))
    .filter(({ id }) => !id.includes('filter'));
  const { messages } = await lintSource({
    source: { content, filePath: 'text', contentType: 'text' },
    options: { config: { rules: scanners }, noPhysicFilePath: true },
  });
  return messages.map(({ range }) => range).filter((range) => !LOCAL_ADDRESS.test(content.slice(...range)));
}

/** Each range runs on to the end of its line, since some rules give one that stops short of the key's end. */
function withoutRanges(text: string, ranges: Range[]): string {
  let [kept, from] = ['', 0];
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (start >= from) kept += text.slice(from, start) + LEFT_OUT;
    const lineEnd = text.indexOf('\n', end);
    from = Math.max(from, lineEnd < 0 ? text.length : lineEnd);
  }
  return kept + text.slice(from);
}
