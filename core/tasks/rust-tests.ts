// Rust keeps most tests in the files that they test, so tests are put back item by item and not file by file.

/** Comments and literals, in which a brace or an attribute means nothing. */
const INERT = /\/\/.*|\/\*[^]*?\*\/|\bb?r(#*)"[^]*?"\1|"(?:\\[^]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/gu;
const ITEM = /((?:#\[[^\]]*\]\s*)+)(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?(mod|fn)\s+(\w+)[^;{]*[;{]/g;
const MARKS = { mod: /#\[cfg\((all\()?test\b/, fn: /#\[(\w+::)*test\b/ };

interface TestItem {
  /** Its kind and name, and how many of that name come before it. */
  key: string;
  start: number;
  end: number;
}

/** Each `#[cfg(test)]` module, and each `#[test]` function outside one. */
function testItems(text: string): TestItem[] {
  const code = text.replace(INERT, (inert) => ' '.repeat(inert.length));
  const items: TestItem[] = [];
  for (const { 0: head, 1: attributes = '', 2: kind, 3: name, index: start } of code.matchAll(ITEM)) {
    if (start < (items.at(-1)?.end ?? 0) || !MARKS[kind === 'mod' ? 'mod' : 'fn'].test(attributes)) continue;
    let end = start + head.length;
    for (let depth = head.endsWith('{') ? 1 : 0; depth > 0 && end < code.length; end++)
      depth += code[end] === '{' ? 1 : code[end] === '}' ? -1 : 0;
    const label = `${kind} ${name} `;
    items.push({ key: label + items.filter(({ key }) => key.startsWith(label)).length, start, end });
  }
  return items;
}

export function hasRustTests(text: string): boolean {
  return testItems(text).length > 0;
}

/** `source` with the tests of `other` in place of its own. With an empty `other` it has no tests. */
export function withRustTestsOf(source: string, other: string): string {
  const wanted = new Map(testItems(other).map(({ key, start, end }) => [key, other.slice(start, end)]));
  let text = '';
  let at = 0;
  for (const { key, start, end } of testItems(source)) {
    text += source.slice(at, start) + (wanted.get(key) ?? '');
    wanted.delete(key);
    at = end;
  }
  return text + source.slice(at) + [...wanted.values()].map((item) => `\n${item}\n`).join('');
}
