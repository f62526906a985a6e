import { extname } from 'node:path';
import go from '@ast-grep/lang-go';
import python from '@ast-grep/lang-python';
import rust from '@ast-grep/lang-rust';
import { parse, registerDynamicLanguage, type SgNode } from '@ast-grep/napi';
import type { Definition, Lines, Outline } from '../../../core/tasks/making/outline.ts';

registerDynamicLanguage({ go, python, rust });

const LANGUAGES: Record<string, string> = {
  '.py': 'python',
  '.go': 'go',
  '.rs': 'rust',
  '.js': 'JavaScript',
  '.jsx': 'JavaScript',
  '.mjs': 'JavaScript',
  '.cjs': 'JavaScript',
  '.ts': 'TypeScript',
  '.mts': 'TypeScript',
  '.cts': 'TypeScript',
  '.tsx': 'Tsx',
};

export function syntaxTree(path: string, text: string): SgNode | undefined {
  const language = LANGUAGES[extname(path)];
  return language ? parse(language, text).root() : undefined;
}

// The four grammars name their nodes alike, so one walk reads them all.
const kinds = (names: string) => new Set(names.split(/\s+/));
const FUNCTIONS = kinds(`function_definition function_declaration function_expression function_item lambda
  generator_function generator_function_declaration arrow_function method_definition method_declaration
  func_literal closure_expression`);
const TYPES = kinds(`class_definition class_declaration abstract_class_declaration interface_declaration
  type_alias_declaration enum_declaration type_spec type_alias struct_item enum_item trait_item type_item`);
const MEMBERS = kinds(`method_definition method_declaration method_elem method_signature property_signature
  field_definition public_field_definition field_declaration`);
const VALUES = kinds(`variable_declarator const_spec var_spec const_item static_item mod_item enum_variant
  function_signature_item macro_definition assignment assignment_expression pair`);
const BINDERS = kinds(`let_declaration short_var_declaration range_clause for_statement for_in_statement
  for_in_clause for_expression parameter required_parameter optional_parameter default_parameter`);
const PARAMETER_LISTS = kinds('parameters formal_parameters parameter_declaration closure_parameters');
const TEXTS = kinds(`string concatenated_string template_string regex string_literal raw_string_literal
  interpreted_string_literal`);
const NUMBERS = kinds('integer float number int_literal integer_literal float_literal');

const kindOf = (node: SgNode | null | undefined) => String(node?.kind() ?? '');
const partsOf = (node: SgNode | null | undefined) => node?.namedChildren() ?? [];
const oneLine = (text: string) => text.replace(/\s+/g, ' ').trim();

function linesOf(node: SgNode): Lines {
  const { start, end } = node.range();
  return { first: start.line + 1, last: end.column === 0 ? end.line : end.line + 1 };
}

interface Place {
  owner?: string | undefined;
  inFunction?: boolean;
  inText?: boolean;
  inTestModule?: boolean;
}

/** Undefined for a file that is not in Python, JavaScript, TypeScript, Go or Rust. */
export function outlineOf(path: string, text: string): Outline | undefined {
  const root = syntaxTree(path, text);
  if (!root) return undefined;
  const language = extname(path);
  const outline: Outline = {
    definitions: [],
    uses: [],
    bound: new Set(),
    literals: [],
    prose: [],
    tests: [],
    tables: [],
    testModules: [],
  };

  function visit(node: SgNode, parentKind: string, place: Place): void {
    const kind = kindOf(node);
    const isDocstring = kind === 'string' && parentKind === 'expression_statement';
    if (kind.endsWith('comment') || isDocstring) return void outline.prose.push(linesOf(node));
    if (/^(?!scoped|nested).*identifier/.test(kind)) {
      const { start, end } = node.range();
      const name = text.slice(start.index, end.index);
      const around = [
        text.slice(Math.max(0, start.index - 2), start.index),
        text.slice(end.index, end.index + 3),
      ] as const;
      outline.uses.push({ name, line: start.line + 1, isMember: isMember(kind, parentKind, ...around) });
      if (kind === 'identifier' && PARAMETER_LISTS.has(parentKind)) outline.bound.add(name);
      return;
    }
    if (NUMBERS.has(kind)) outline.literals.push({ ...linesOf(node), text: node.text(), isNumber: true });
    const wording = place.inText ? undefined : wordingOf(node, kind);
    if (wording) outline.literals.push({ ...linesOf(node), text: wording, isNumber: false });

    const inner = { ...place, inText: Boolean(wording) || (place.inText && !kind.includes('argument')) };
    if (FUNCTIONS.has(kind)) inner.inFunction = true;
    if (TYPES.has(kind) || kind === 'impl_item')
      inner.owner = (node.field('name') ?? node.field('type'))?.text().replace(/<.*/s, '');
    if (kind === 'mod_item' && attributesOf(node).some((each) => /cfg\(.*\btest\b/.test(each.text()))) {
      outline.testModules.push(withAttributes(node));
      inner.inTestModule = true;
    }
    if ([FUNCTIONS, TYPES, MEMBERS, VALUES, BINDERS].some((set) => set.has(kind))) {
      for (const name of boundBy(node)) outline.bound.add(name);
      const definitions = inner.inTestModule ? [] : definitionsAt(node, place, language);
      outline.definitions.push(...definitions);
      const body = definitions.length > 0 && functionOf(node)?.field('body');
      if (body && linesOf(body).last > linesOf(node).first)
        outline.prose.push({ first: linesOf(node).first, last: signatureEnd(node, body) });
    }
    if (kind === 'array' || kind === 'list') {
      const rows = partsOf(node).filter((row) => !kindOf(row).endsWith('comment') && hasOwnLines(row, text));
      if (rows.length > 1) outline.tables.push(rows.map(linesOf));
    }
    const name = testName(node, kind, language);
    if (name) {
      const whole = /^(decorated_definition|expression_statement)$/.test(parentKind)
        ? node.parent()
        : undefined;
      const isRemovable = canRemove(whole ?? node, text, language);
      outline.tests.push({ ...withAttributes(whole ?? node), name, isRemovable });
    }
    for (const part of partsOf(node)) visit(part, kind, inner);
  }
  visit(root, '', {});
  return outline;
}

function isMember(kind: string, parentKind: string, before: string, after: string): boolean {
  if (/property|field/.test(kind) || /([^.]\.|::)$/.test(before)) return true;
  if (parentKind === 'keyword_argument') return /^ ?=/.test(after);
  // A key of a Go literal, or of one within a Rust macro, where there are only tokens.
  return /^(literal_element|token_tree)$/.test(parentKind) && /^:(?!:)/.test(after);
}

/** A text, or a sum of texts and values, with `{…}` for each value that is more than a name. */
function wordingOf(node: SgNode, kind = kindOf(node)): string | undefined {
  const hole = (value: string) => `{${/^[\w.]+(![rsa])?$/.test(value) ? value : '…'}}`;
  if (/^binary_(expression|operator)$/.test(kind) && node.field('operator')?.text() === '+') {
    const sides = partsOf(node).map((side) => ({ side, wording: wordingOf(side) }));
    if (sides.every(({ wording }) => wording === undefined)) return undefined;
    return sides.map(({ side, wording }) => wording ?? hole(side.text())).join('');
  }
  if (!TEXTS.has(kind)) return undefined;
  const pieces = partsOf(node).map((part) => {
    if (/^(string_(start|end)|regex_flags|comment)$/.test(kindOf(part))) return '';
    const isHole = /^(interpolation|template_substitution)$/.test(kindOf(part));
    return isHole ? hole(part.text().replace(/^\$?\{|\}$/g, '')) : (wordingOf(part) ?? part.text());
  });
  return pieces.join('');
}

function boundBy(node: SgNode): string[] {
  if (kindOf(node) === 'pair' || /^(await )?(require|import)\(/.test(node.field('value')?.text() ?? ''))
    return [];
  const targets = ['name', 'left', 'pattern'].flatMap((field) => node.fieldChildren(field));
  return targets.flatMap((target) =>
    /[.[]/.test(target.text()) ? [] : (target.text().match(/[\w$]+/g) ?? []),
  );
}

/** The node if it is a function, or the function that it gives a name to. */
function functionOf(node: SgNode): SgNode | undefined {
  return (
    [node, node.field('value'), node.field('right')].find((each) => FUNCTIONS.has(kindOf(each))) ?? undefined
  );
}

function signatureEnd(node: SgNode, body: SgNode): number {
  return Math.max(linesOf(node).first, linesOf(body.prev() ?? node).last);
}

function definitionsAt(node: SgNode, place: Place, language: string): Definition[] {
  const kind = kindOf(node);
  if (BINDERS.has(kind)) return [];
  const callable = functionOf(node);
  const target = node.field('left') ?? node.field('key') ?? node.field('property');
  const isProperty = kind === 'pair' || /^(member_expression|attribute)$/.test(kindOf(target));
  // `proto.parse = function` defines a method wherever it stands. Any other value is known by its name alone.
  if (isProperty ? !callable : place.inFunction && !MEMBERS.has(kind)) return [];
  // A module's own constant, whose name its tests may well use for something else.
  if (kind === 'variable_declarator' && !callable && kindOf(node.parent()?.parent()) !== 'export_statement')
    return [];
  const receiver = /(\w+)(\[.*\])?\)$/.exec(node.field('receiver')?.text() ?? '')?.[1];
  const owner = receiver ?? place.owner;
  const names = (target ? [target] : node.fieldChildren('name')).flatMap(
    (each) => /[#\w$]+$/.exec(each.text()) ?? [],
  );
  const signature = signatureOf(node, callable);
  const isTyped = language === '.go' || language === '.rs';
  const parameters = partsOf((callable ?? node).field('parameters')).flatMap((parameter) => {
    if (kindOf(parameter).endsWith('comment')) return [];
    if (isTyped) return parameter.field('type')?.text() ?? [];
    return /^(\{[^}]*\}|[*.]*[\w$]+)/.exec(parameter.text())?.[0].match(/[\w$]+/g) ?? [];
  });
  const result = isTyped ? (node.field('result') ?? node.field('return_type'))?.text() : undefined;
  const optional = partsOf((callable ?? node).field('parameters')).map(
    (parameter) => /default|optional|assignment/.test(kindOf(parameter)) || parameter.field('value') !== null,
  );
  const callingRules = JSON.stringify([optional, /\basync\b/.test(signature)]);
  return names.map((name) => ({
    name,
    owner,
    isMember: isProperty || MEMBERS.has(kind) || (owner !== undefined && kind !== 'enum_variant'),
    isPrivate: isPrivate(node, name, language),
    signature,
    callingRules,
    parameters: result ? [...parameters, result] : parameters,
  }));
}

function signatureOf(node: SgNode, callable: SgNode | undefined): string {
  const kind = kindOf(node);
  const rest = (callable ?? node).field('body') ?? node.field('value') ?? node.field('right');
  const length = rest ? rest.range().start.index - node.range().start.index : undefined;
  const head = node.text().slice(0, length);
  const keyword = /^(type|const|var)_spec$/.exec(kind)?.[1];
  const text = oneLine(
    (kind === 'type_spec' || kind === 'macro_definition' ? head.replace(/\{.*/s, '') : head).replace(
      /(^|\s)(#\s|\/\/).*$/gm,
      '',
    ),
  );
  return (
    (keyword ? `${keyword} ` : '') +
    text.replace(/\( | ?, \)| \)/g, (gap) => gap.replace(/[ ,]/g, '')).replace(/\s*(=>|[:=;])$/, '')
  );
}

function isPrivate(node: SgNode, name: string, language: string): boolean {
  if (language === '.go') return !/^\p{Lu}/u.test(name);
  const modifiers = partsOf(node).filter((part) =>
    /^(visibility|accessibility)_modifier$/.test(kindOf(part)),
  );
  const modifier = modifiers[0]?.text();
  if (language !== '.rs') return /^(#|_(?!_\w+__$))/.test(name) || modifier === 'private';
  const holder = node.parent()?.parent();
  const isInherited =
    /^(enum_item|enum_variant|trait_item)$/.test(kindOf(holder)) || Boolean(holder?.field('trait'));
  return modifier !== 'pub' && !isInherited && kindOf(node) !== 'macro_definition';
}

/** Rust's attributes stand before their item, and not in it. */
function attributesOf(node: SgNode): SgNode[] {
  const previous = node.prev();
  return previous && kindOf(previous) === 'attribute_item' ? [...attributesOf(previous), previous] : [];
}

function withAttributes(node: SgNode): Lines {
  return { first: linesOf(attributesOf(node)[0] ?? node).first, last: linesOf(node).last };
}

function testName(node: SgNode, kind: string, language: string): string | undefined {
  if (kind === 'call_expression' && /^(it|test)(\.\w+)?$/.test(node.field('function')?.text() ?? '')) {
    const [title] = partsOf(node.field('arguments'));
    return title && wordingOf(title)?.replace(/\\(.)/g, '$1');
  }
  if (!/^function_(definition|declaration|item)$/.test(kind)) return undefined;
  const name = node.field('name')?.text() ?? '';
  if (language === '.rs')
    return attributesOf(node).some((each) => /\btest\]/.test(each.text())) ? name : undefined;
  return (language === '.py' && name.startsWith('test')) ||
    (language === '.go' && /^(Test|Example)/.test(name))
    ? name
    : undefined;
}

function hasOwnLines(node: SgNode, text: string): boolean {
  const { start, end } = node.range();
  const before = text.slice(text.lastIndexOf('\n', start.index) + 1, start.index);
  return before.trim() === '' && /^,?[ \t]*(\r?\n|$)/.test(text.slice(end.index, end.index + 200));
}

function canRemove(test: SgNode, text: string, language: string): boolean {
  const { start, end } = test.range();
  const [before, after] = [text.slice(0, start.index), text.slice(end.index)];
  if (language !== '.go')
    return hasOwnLines(test, text) && (language !== '.py' || partsOf(test.parent()).length > 1);
  // Go refuses an import that nothing uses.
  const imported = [...before.matchAll(/^(?:import |\t)(?:(\w+) )?"(?:[^"]*\/)?([^"/]+)"$/gm)];
  const qualifiers = imported.map(([, alias, name]) => `${alias ?? name}.`);
  return qualifiers.every((each) => !test.text().includes(each) || (before + after).includes(each));
}
