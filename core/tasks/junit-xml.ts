import { XMLParser } from 'fast-xml-parser';
import * as z from 'zod';
import { isMapping } from '../input/tidy.ts';
import type { TestCase } from './outcomes.ts';

const Element = z.object({
  '@name': z.string(),
  '@classname': z.string().optional(),
  '@file': z.string().optional(),
  failure: z.unknown().optional(),
  error: z.unknown().optional(),
  skipped: z.unknown().optional(),
});

/** The test cases of a report, however its suites are nested. Several reports may be joined end to end. */
export function parseJunit(xml: string): TestCase[] {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '@',
    htmlEntities: true,
    parseTagValue: false,
    isArray: (name) => name === 'testcase',
  });
  return casesIn(parser.parse(xml), []);
}

function casesIn(node: unknown, suites: string[]): TestCase[] {
  if (Array.isArray(node)) return node.flatMap((item) => casesIn(item, suites));
  if (!isMapping(node)) return [];
  const within = typeof node['@name'] === 'string' ? [...suites, node['@name']] : suites;
  return Object.entries(node).flatMap(([tag, child]) =>
    tag === 'testcase'
      ? z
          .array(Element)
          .parse(child)
          .map((element) => toCase(element, within))
      : casesIn(child, within),
  );
}

function toCase(element: z.infer<typeof Element>, suites: string[]): TestCase {
  const parts = [element['@file'], element['@classname'] || suites.at(-1), element['@name']];
  const id = [...new Set(parts.filter(Boolean))].join('::');
  const problem = element.failure ?? element.error;
  if (problem !== undefined) return { id, outcome: 'failed', detail: textOf(problem) };
  return { id, outcome: element.skipped === undefined ? 'passed' : 'skipped' };
}

function textOf(node: unknown): string {
  return typeof node === 'string' ? node : Object.values(Object(node)).map(textOf).join('\n');
}
