import { XMLParser } from 'fast-xml-parser';
import * as z from 'zod';
import { isMapping } from '../input/tidy.ts';
import type { TestCase } from './outcomes.ts';

/** A case with no attribute and no child is parsed as text. */
const Element = z.preprocess(
  (node) => (isMapping(node) ? node : {}),
  z.looseObject({
    '@name': z.string().default('unnamed'),
    '@classname': z.string().optional(),
    '@file': z.string().optional(),
    '@status': z.string().optional(),
    '@result': z.string().optional(),
  }),
);
type Element = z.infer<typeof Element>;

/** Runners have many words for a test that did not run, so it is the words for a pass that are listed. */
const PASSED = /^(run|completed?|pass(ed)?|success(ful)?|succeeded|ok|)$/i;
const FAILED = /^(fail|error|panic|abort|crash|time)/i;
/** Each may be a child or an attribute. */
const NOT_RUN = ['skipped', 'skip', 'disabled', 'ignored', 'pending', 'todo', 'incomplete', 'notrun'];
const NO = /^(false|no|0)$/i;

/**
 * The test cases of a report, however its suites are nested. Several reports may be joined end to end.
 * `bySuites` is for a runner whose outermost suites are the files, and whose inner ones are the tests' own.
 */
export function parseJunit(xml: string, { bySuites = false } = {}): TestCase[] {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '@',
    htmlEntities: true,
    parseTagValue: false,
    isArray: (name) => name === 'testcase',
  });
  return casesIn(parser.parse(xml), []).map(([element, suites]) =>
    toCase(element, bySuites ? [...suites.slice(1), element['@name']].join('::') : idOf(element, suites)),
  );
}

function casesIn(node: unknown, suites: string[]): [Element, string[]][] {
  if (Array.isArray(node)) return node.flatMap((item) => casesIn(item, suites));
  if (!isMapping(node)) return [];
  const within = typeof node['@name'] === 'string' ? [...suites, node['@name']] : suites;
  return Object.entries(node).flatMap(([tag, child]) =>
    tag === 'testcase'
      ? z
          .array(Element)
          .parse(child)
          .map((element): [Element, string[]] => [element, within])
      : casesIn(child, within),
  );
}

function idOf(element: Element, suites: string[]): string {
  const parts = [element['@file'], element['@classname'] || suites.at(-1), element['@name']];
  return [...new Set(parts.filter(Boolean))].join('::');
}

function toCase(element: Element, id: string): TestCase {
  const words = [element['@status'] ?? '', element['@result'] ?? ''];
  const problem = element['failure'] ?? element['error'] ?? words.find((word) => FAILED.test(word));
  if (problem !== undefined) return { id, outcome: 'failed', detail: textOf(problem) };
  const passed = words.every((word) => PASSED.test(word)) && !isMarkedNotRun(element);
  return { id, outcome: passed ? 'passed' : 'skipped' };
}

function isMarkedNotRun(element: Element): boolean {
  const denies = (attribute: string) => NO.test(String(element[attribute]));
  return (
    denies('@executed') ||
    NOT_RUN.some((mark) => mark in element || (`@${mark}` in element && !denies(`@${mark}`)))
  );
}

function textOf(node: unknown): string {
  return typeof node === 'string' ? node : Object.values(Object(node)).map(textOf).join('\n');
}
