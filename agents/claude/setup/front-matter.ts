import { parseDocument } from 'yaml';

export interface Field {
  value: unknown;
  /** Where its lines lie in the file, less the last line ending. */
  start: number;
  end: number;
}

const BLOCK = /^(\uFEFF?---[ \t]*\r?\n)((?:.*\r?\n)*?)---[ \t]*(?:\r?\n|$)/;
/** A key's line, and each line that continues it. */
const FIELD = /^([\w-]+)[ \t]*:(.*(?:(?:\r?\n)+[ \t-].*)*)/gm;

/** Read a key at a time, since the client also takes what YAML refuses: `description: Use when: asked`. */
export function readFrontMatter(markdown: string): { fields: Map<string, Field>; bodyStart: number } {
  const [block = '', opening = '', inside = ''] = BLOCK.exec(markdown) ?? [];
  const fields = new Map<string, Field>();
  for (const { 0: lines, 1: key = '', 2: written = '', index } of inside.matchAll(FIELD)) {
    const start = opening.length + index;
    fields.set(key, { value: valueOf(written), start, end: start + lines.length });
  }
  return { fields, bodyStart: block.length };
}

function valueOf(written: string): unknown {
  try {
    const document = parseDocument(`key:${written}`);
    if (document.errors.length === 0) return Reflect.get(Object(document.toJS()), 'key');
  } catch {
    // A value such as *.md is taken for an alias.
  }
  return written.replace(/\s*\n\s*/g, ' ').trim();
}

/** The file with these keys set, or taken out where the value is undefined. */
export function withFields(markdown: string, changes: Record<string, unknown>): string {
  const { fields, bodyStart } = readFrontMatter(markdown);
  const kept = [...fields]
    .filter(([key]) => !(key in changes))
    .map(([, { start, end }]) => markdown.slice(start, end));
  // JSON is YAML, whatever it holds.
  const set = Object.entries(changes).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}: ${JSON.stringify(value)}`,
  );
  return ['---', ...set, ...kept, '---', markdown.slice(bodyStart)].join('\n');
}
