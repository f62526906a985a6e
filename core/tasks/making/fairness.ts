import { posix } from 'node:path';
import { addedLines, covers, overlaps, type ChangedFile, type Definition, type Outline } from './outline.ts';

/** A name or a literal that a fix introduces and its tests use, so that nobody could pass without being told it. */
export interface Need {
  /** As the prompt gives it. */
  text: string;
  isPrivate?: boolean;
  /** It is a whole template or script, and to give it would be to give the fix. */
  isBody?: boolean;
  /** It is no need after all if the old code has each of these already. */
  unlessKnown?: string[];
}

/** What the `added` lines of some tests need from the change to `sources`. */
export function needsOf(sources: ChangedFile[], tests: ChangedFile[]): Need[] {
  const used = usedBy(tests);
  const defined = new Set(
    sources.flatMap(({ outline }) => outline?.definitions ?? []).map(({ name }) => name),
  );
  const needs = sources.flatMap((file) => [
    ...moduleNeeds(file, used),
    ...definitionNeeds(file, sources, used),
    ...memberNeeds(file, used, defined),
    ...literalNeeds(file, used),
    ...importNeeds(file, tests, used),
  ]);
  needs.push(...mockNeeds(sources, tests));
  return [...new Map(needs.map((need) => [need.text, need])).values()];
}

interface Used {
  /** Names that the tests do not define for themselves. */
  free: Set<string>;
  members: Set<string>;
  bound: Set<string>;
  texts: string[];
  numbers: Set<string>;
}

function usedBy(tests: ChangedFile[]): Used {
  const used: Used = { free: new Set(), members: new Set(), bound: new Set(), texts: [], numbers: new Set() };
  for (const { outline, added } of tests) {
    if (!outline) continue;
    // The rest of a Rust file is the source itself.
    const own = new Set(outline.testModules.length > 0 ? outline.definitions.map(({ name }) => name) : []);
    const isBound = (name: string) => outline.bound.has(name) && !own.has(name);
    for (const { name, isMember } of outline.uses.filter(({ line }) => added.has(line))) {
      if (isBound(name)) used.bound.add(name);
      if (isMember) used.members.add(name);
      else if (!isBound(name)) used.free.add(name);
    }
    for (const { text, isNumber } of outline.literals.filter((literal) => overlaps(literal, added))) {
      if (isNumber) used.numbers.add(text);
      else used.texts.push(unescaped(text));
      // A mock names what it replaces in a text, such as "shop.prices._rate".
      if (/^[\w.]+$/.test(text) && /[._]/.test(text))
        for (const name of text.split('.')) used.members.add(name);
    }
  }
  return used;
}

const PACKAGE_FILE = /^(index|__init__|mod|lib)$/;

function moduleNeeds({ path, oldText }: ChangedFile, { free, members, texts }: Used): Need[] {
  const { name, dir, ext } = posix.parse(path);
  if (oldText !== '' || ext === '.go') return [];
  const module = PACKAGE_FILE.test(name) ? posix.basename(dir) : name;
  const isImported =
    ext === '.py' || ext === '.rs'
      ? free.has(module) || members.has(module)
      : texts.some(
          (text) =>
            text.includes('/') &&
            text
              .replace(/\.\w+$/, '')
              .split('/')
              .includes(module),
        );
  return isImported ? [{ text: `The new module ${path}`, isPrivate: module.startsWith('_') }] : [];
}

const RUST_IMPORT = /^(?:pub(?:\([^)]*\))? )?use [^;]+;/gm;

/** Rust tests that say `use super::*` get the imports of the file that they test. */
function importNeeds({ path, text, oldText }: ChangedFile, tests: ChangedFile[], { free }: Used): Need[] {
  const inherits = (test: ChangedFile) =>
    (test.path === path || posix.basename(test.path) === 'tests.rs') && /\buse super::\*/.test(test.text);
  if (!path.endsWith('.rs') || !tests.some(inherits)) return [];
  const namesIn = (line: string) =>
    line.match(/(\w+::\*|\w+ as _|\w+(?=::\{\s*self\b)|\w+(?=\s*[,;}]))/g) ?? [];
  const old = new Set(oldText.match(RUST_IMPORT)?.flatMap(namesIn));
  // A trait serves without being named, and shows itself by being at most implemented.
  const rest = text.replace(RUST_IMPORT, '').replace(/\bimpl\b.*\bfor\b/g, '');
  const mayServe = (name: string) =>
    free.has(name) || /\W/.test(name) || (/^[A-Z]/.test(name) && !holds(rest, name));
  return (text.match(RUST_IMPORT) ?? [])
    .filter((line) => namesIn(line).some((name) => !old.has(name) && mayServe(name)))
    .map((line) => ({ text: `The import \`${line.replace(/\s+/g, ' ')}\` (in ${path})` }));
}

const MOCK =
  /\b(?:patch|setattr)\(\s*["']([\w.]+)["']|\b(?:patch\.object|setattr|spyOn)\(\s*([\w.]+),\s*["'](\w+)["']/g;

/** A test that replaces a function passes only a fix that calls that very one, where another would do as well. */
function mockNeeds(sources: ChangedFile[], tests: ChangedFile[]): Need[] {
  const fix = sources.flatMap(addedLines).join('\n');
  const targets = tests.flatMap((file) => [...addedLines(file).join('\n').matchAll(MOCK)]);
  return targets
    .map(([, path, owner, name]) => path ?? `${owner}.${name}`)
    .filter((target) => holds(fix, target.slice(target.lastIndexOf('.') + 1)))
    .map((target) => ({ text: `The use of \`${target}\`, which they replace with a mock` }));
}

const CONSTRUCTOR = /^(__init__|constructor)$/;

function definitionNeeds(file: ChangedFile, sources: ChangedFile[], used: Used): Need[] {
  const definitions = file.outline?.definitions ?? [];
  const old = sources.flatMap(({ oldOutline }) => oldOutline?.definitions ?? []);
  const isGo = file.path.endsWith('.go');
  const isUsed = ({ name, isMember, isPrivate }: Definition) => {
    if (isPrivate && used.bound.has(name)) return false;
    if (isMember) return used.members.has(name);
    return used.free.has(name) || (used.members.has(name) && !(isGo && isPrivate));
  };
  return definitions.flatMap((definition): Need[] => {
    const { name, owner, parameters, signature, isPrivate } = definition;
    const earlier = old.filter((each) => each.name === name && each.owner === owner);
    const isSame = (each: Definition) =>
      each.parameters.join() === parameters.join() && each.callingRules === definition.callingRules;
    if (earlier.some(isSame)) return [];
    const type = definitions.find((each) => each.name === owner && !each.isMember);
    // The tests can reach a private type's methods only through an interface that they know already.
    if (type?.isPrivate && !isUsed(type)) return [];
    const isNewKeyword = (parameter: string) =>
      used.members.has(parameter) && !earlier.some((each) => each.parameters.includes(parameter));
    const isNeeded =
      isUsed(definition) ||
      (CONSTRUCTOR.test(name) && type !== undefined && isUsed(type)) ||
      (earlier.length > 0 && !isPrivate && parameters.some(isNewKeyword));
    if (!isNeeded) return [];
    const exporter = sources.find(
      ({ path, outline, added }) =>
        path !== file.path &&
        PACKAGE_FILE.test(posix.parse(path).name) &&
        !definition.isMember &&
        outline?.uses.some((use) => use.name === name && added.has(use.line)),
    );
    const place = [
      owner && !signature.includes(owner) ? `in ${owner}, ${file.path}` : `in ${file.path}`,
      ...(exporter ? [`exported from ${exporter.path}`] : []),
    ];
    const isInPrivateModule = /(^|\/)_[^_/][^/]*\.py$/.test(file.path) && !definition.isMember && !exporter;
    return [
      {
        text: `\`${signature}\` (${place.join(', ')})`,
        isPrivate: isPrivate || (isInPrivateModule && earlier.length === 0),
      },
    ];
  });
}

/** Options, attributes and keys, which have no definition to quote. */
function memberNeeds({ outline, added }: ChangedFile, used: Used, defined: Set<string>): Need[] {
  const parameters = new Set(outline?.definitions.flatMap((definition) => definition.parameters));
  return (outline?.uses ?? [])
    .filter(
      ({ name, line, isMember }) =>
        isMember && added.has(line) && !defined.has(name) && !parameters.has(name),
    )
    .filter(({ name }) => used.members.has(name) || used.texts.includes(name))
    .map(({ name }) => ({
      text: `The name \`${name}\``,
      isPrivate: /^_(?!_\w+__$)/.test(name),
      unlessKnown: [name],
    }));
}

/** Where a value goes in a message, or what a pattern leaves open. */
const GAP = /\$?\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*[a-zA-Z]|\.[*+]\??|[\n^$|]/;
/** A shorter part of a text is found inside others by chance. */
const TELLING_LENGTH = 6;

const unescaped = (text: string) =>
  text
    .replace(/\\s[*+]?/g, ' ')
    .replace(/\\[nrt]|\\[wdbSWD][*+]?/g, '\n')
    .replace(/\\(.)/g, '$1');

function piecesOf(text: string): string[] {
  return text
    .split(GAP)
    .map((piece) => piece.replace(/^[\s'"`:.,]+|[\s'"`:.,]+$/g, ''))
    .filter((piece) => /[\p{L}\p{N}]/u.test(piece));
}

const IMPORT = /^\s*(import\b|\} from\b|export .* from\b|(\w+ )?"[\w./-]+"$)|\brequire\(/;
const MESSAGE_LENGTH = 11;
const MAX_TEXT_LENGTH = 240;

/** Those that the fix brings into a file, but for what it imports. */
function newLiterals({ text, outline, added, oldOutline }: ChangedFile): Outline['literals'] {
  const [old, lines] = [new Set(oldOutline?.literals.map((each) => each.text)), text.split('\n')];
  const isImport = ({ first, text: path }: Outline['literals'][number]) =>
    !path.includes(' ') && IMPORT.test(lines[first - 1] ?? '');
  return (outline?.literals ?? []).filter(
    (each) => overlaps(each, added) && !old.has(each.text) && !isImport(each),
  );
}

function literalNeeds(file: ChangedFile, used: Used): Need[] {
  const expected = [...new Set(used.texts.flatMap(piecesOf))];
  return newLiterals(file).flatMap(({ text, isNumber }): Need[] => {
    // Small whole numbers are in most code and most tests.
    if (isNumber)
      return used.numbers.has(text) && !/^\d\d?(\.0*)?$/.test(text) ? [{ text: `The number ${text}` }] : [];
    const shared = piecesOf(unescaped(text)).flatMap((piece) => [
      ...(used.members.has(piece) || expected.some((each) => holds(each, piece)) ? [piece] : []),
      ...expected.filter((each) => each.length >= TELLING_LENGTH && holds(piece, each)),
    ]);
    if (shared.length === 0) return [];
    return [
      {
        text: `The text \`${text.replaceAll('\n', '\\n')}\``,
        // That a message stands elsewhere in the old code does not tell that it is wanted here.
        ...(shared.every((piece) => piece.length < MESSAGE_LENGTH) && { unlessKnown: [...new Set(shared)] }),

        isBody: text.length > MAX_TEXT_LENGTH,
      },
    ];
  });
}

/** A table of texts, such as a translation, follows from no request. Its tests may compare it with one kept elsewhere. */
export function isMostlyTexts(sources: ChangedFile[]): boolean {
  const texts = sources
    .flatMap(newLiterals)
    .filter(({ isNumber, text }) => !isNumber && /\p{L}/u.test(text) && text.split(' ').length < 3);
  const lines = new Set(texts.map(({ first }) => first));
  return (
    (lines.size >= 2 || texts.length >= 5) &&
    4 * texts.length >= sources.reduce((sum, { added }) => sum + added.size, 0)
  );
}

/** Whether `part` stands in `text`, and not as a piece of a longer word. */
export function holds(text: string, part: string): boolean {
  const isInWord = (inner = '', outer = '') => /^\w\w$/.test(inner + outer);
  for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + 1))
    if (!isInWord(part[0], text[at - 1]) && !isInWord(part.at(-1), text[at + part.length])) return true;
  return false;
}

const squeezed = (text: string) => text.replace(/\s+/g, '');
/** A shorter line, such as `return None`, gives nothing away. */
const MIN_LINE_LENGTH = 12;

/** Tells whether a text quotes a line of code that the fix adds. */
export function fixQuoteFinder(sources: ChangedFile[]): (text: string) => boolean {
  const lines = distinctiveLines(sources);
  return (text) => lines.some(quoteFinder(text));
}

/** Tells whether a text has one of `distinctiveLines`, however it is spaced. */
export function quoteFinder(text: string, shortest = MIN_LINE_LENGTH): (line: string) => boolean {
  const quoted = squeezed(text);
  return (line) => line.length >= shortest && quoted.includes(line);
}

/** The lines of code that a fix adds, without their spaces. Signatures, comments and bare texts give nothing away. */
export function distinctiveLines(
  sources: Pick<ChangedFile, 'text' | 'oldText' | 'outline' | 'added'>[],
): string[] {
  return sources.flatMap(({ text, oldText, outline, added }) => {
    const old = squeezed(oldText);
    return text
      .split('\n')
      .filter((_, index) => added.has(index + 1) && !covers(outline?.prose ?? [], index + 1))
      .map((line) => squeezed(line.replace(/\s(#|\/\/)\s.*/, '')).replace(/^\}|[{:;,]$/g, ''))
      .filter((line) => line.length >= MIN_LINE_LENGTH && !old.includes(line))
      .filter((line) => !/^(\w?(["'`]).*\2|[\w$.]+)$/.test(line));
  });
}
