import type { SgNode } from '@ast-grep/napi';
import { syntaxTree } from './syntax.ts';

type Family = 'boundary' | 'condition' | 'operator' | 'swap' | 'drop';

/** One small slip: the text from `start` to `end` becomes `text`. */
export interface Fault {
  family: Family;
  start: number;
  end: number;
  text: string;
  /** The functions and classes around it. */
  within: string[];
}
type Slip = [family: Family, node: SgNode, text: string];

const bothWays = (family: Family, ...pairs: [string, string][]) =>
  pairs.flatMap(([a, b]) => [[a, { family, text: b }] as const, [b, { family, text: a }] as const]);

const OPERATORS = new Map([
  ...bothWays('boundary', ['<', '<='], ['>', '>=']),
  ...bothWays('condition', ['==', '!='], ['===', '!=='], ['&&', '||'], ['and', 'or'], ['is', 'is not']),
  ...bothWays('operator', ['+', '-'], ['*', '/'], ['+=', '-=']),
]);

const OPERATION =
  /^(binary_expression|(binary|boolean|comparison)_operator|augmented_assignment(_expression)?)$/;
const FUNCTION =
  /^(function_(definition|declaration|expression)|method_definition|arrow_function|lambda|generator_function\w*)$/;
/** Faults here change types or the words of a message, not behaviour. */
const INERT =
  /^(type|type_\w+|literal_type|decorator|string|raise_statement|throw_statement|assert_statement)$/;

export function canMutate(path: string): boolean {
  return /\.(py|[cm]?[jt]s|[jt]sx)$/.test(path);
}

/** Every fault that can be made inside the functions of a file, in the order of its text. */
export function findFaults(path: string, source: string): Fault[] {
  const faults: Fault[] = [];
  const visit = (node: SgNode, within: string[], inFunction: boolean): void => {
    const kind = String(node.kind());
    if (INERT.test(kind)) return;
    for (const [family, target, text] of inFunction ? slipsAt(node, kind) : []) {
      const { start, end } = target.range();
      if (text !== target.text()) faults.push({ family, start: start.index, end: end.index, text, within });
    }
    const name =
      /function|method|class|declarator/.test(kind) && !inFunction ? node.field('name')?.text() : undefined;
    for (const child of node.children())
      if (child.isNamed()) visit(child, name ? [...within, name] : within, inFunction || FUNCTION.test(kind));
  };
  const root = syntaxTree(path, source);
  if (root) visit(root, [], false);
  return faults;
}

/** The source with the fault in it. A dropped statement takes its lines along, leaving no gap to find it by. */
export function applyFault(source: string, { start, end, text }: Fault): string {
  const [before, after] = [source.slice(0, start), source.slice(end)];
  const lineStart = before.lastIndexOf('\n') + 1;
  const takesLines = text === '' && before.slice(lineStart).trim() === '' && after.startsWith('\n');
  return takesLines ? before.slice(0, lineStart) + after.slice(1) : before + text + after;
}

function slipsAt(node: SgNode, kind: string): Slip[] {
  if (OPERATION.test(kind)) return operationSlips(node);
  if (/^(integer|number)$/.test(kind) && /^\d{1,6}$/.test(node.text()))
    return [['boundary', node, String(Number(node.text()) + 1)]];
  if (kind === 'true' || kind === 'false')
    return [['condition', node, OPPOSITES[node.text()] ?? node.text()]];
  if (kind === 'not_operator' || (kind === 'unary_expression' && node.text().startsWith('!')))
    return [['condition', node, node.field('argument')?.text() ?? node.text()]];
  if (kind === 'arguments' || kind === 'argument_list') return swapped(node, operands(node).filter(isPlain));
  if (kind === 'ternary_expression') return swapped(node, operands(node).slice(1));
  if (kind === 'conditional_expression')
    return swapped(
      node,
      operands(node).filter((_, index) => index !== 1),
    );
  return isDispensable(node, kind) ? [['drop', node, '']] : [];
}

const OPPOSITES: Record<string, string> = { true: 'false', false: 'true', True: 'False', False: 'True' };

function operationSlips(node: SgNode): Slip[] {
  const operator = node.children().find((child) => !child.isNamed());
  const other = OPERATORS.get(operator?.text() ?? '');
  // Nobody subtracts one text from another by mistake.
  const joinsText =
    other?.family === 'operator' && operands(node).some((side) => /string/.test(String(side.kind())));
  if (!operator || !other || joinsText) return [];
  const halves = /^(&&|\|\||and|or)$/.test(operator.text()) ? operands(node) : [];
  return [[other.family, operator, other.text], ...halves.map((half): Slip => ['drop', node, half.text()])];
}

function swapped(node: SgNode, [first, second]: SgNode[]): Slip[] {
  if (!first || !second) return [];
  const text = node.text();
  const offset = (part: SgNode, edge: 'start' | 'end') => part.range()[edge].index - node.range().start.index;
  const between = text.slice(offset(first, 'end'), offset(second, 'start'));
  const [head, tail] = [text.slice(0, offset(first, 'start')), text.slice(offset(second, 'end'))];
  return [['swap', node, head + second.text() + between + first.text() + tail]];
}

/** A call, an update or a guard that a block can do without and still be a block. */
function isDispensable(node: SgNode, kind: string): boolean {
  const block = node.parent();
  if (!block || !String(block.kind()).endsWith('block') || operands(block).length < 2) return false;
  if (kind === 'if_statement') return !node.field('alternative') && node.text().split('\n').length <= 4;
  return kind === 'expression_statement' && /call|augmented|update/.test(String(node.child(0)?.kind()));
}

function operands(node: SgNode): SgNode[] {
  return node.children().filter((child) => child.isNamed() && child.kind() !== 'comment');
}

function isPlain(argument: SgNode): boolean {
  return /^(identifier|attribute|member_expression|subscript\w*)$/.test(String(argument.kind()));
}
