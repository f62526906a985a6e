import * as z from 'zod';
import { OUTSIDE_TESTS, type Outcome, type TestCase } from './outcomes.ts';

const Event = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  Test: z.string().optional(),
  Output: z.string().default(''),
  /** These two tie a package that did not compile to the compiler's words. */
  ImportPath: z.string().optional(),
  FailedBuild: z.string().optional(),
});

const OUTCOMES: Record<string, Outcome> = { pass: 'passed', fail: 'failed', skip: 'skipped' };

/** The line of a report after which packages are run again, with no planted test. */
export const WITHOUT_PLANT = 'without-plant';

/** Reads `go test -json`. `files` gives the file of each "PACKAGE TEST" that is wanted. */
export function parseGoTest(report: string, files: Map<string, string>): TestCase[] {
  const [first = '', ...again] = report.split(`\n${WITHOUT_PLANT}\n`);
  // A package that fails though none of its tests does is reported under the names of its files.
  const outside = casesOf(again.join('\n'), files).filter(({ id }) => !id.includes('::'));
  return [
    ...casesOf(first, files),
    ...outside.map((each) => ({ ...each, id: `${each.id}::${OUTSIDE_TESTS}` })),
  ];
}

function casesOf(report: string, files: Map<string, string>): TestCase[] {
  const cases = new Map<string, TestCase>();
  const outputs = new Map<string, string>();
  const explained = new Set<string>();
  for (const line of report.split('\n').filter((each) => each.startsWith('{'))) {
    const { Action, Package, Test, Output, ImportPath, FailedBuild } = Event.parse(JSON.parse(line));
    const key = ImportPath ?? `${Package} ${Test ?? ''}`;
    if (!/^\s*(===|---) /.test(Output)) outputs.set(key, (outputs.get(key) ?? '') + Output);
    const outcome = OUTCOMES[Action];
    if (!outcome) continue;
    const detail = outcome === 'failed' ? (outputs.get(FailedBuild ?? key) ?? '') : '';
    if (Test === undefined) {
      if (outcome !== 'failed' || explained.has(Package)) continue;
      for (const [name, file] of files)
        if (name.startsWith(key)) cases.set(file, { id: file, outcome, detail });
      continue;
    }
    if (outcome === 'failed') explained.add(Package);
    const file = files.get(`${Package} ${Test.split('/', 1).join('')}`);
    // A test can print a line that reads as a pass, but cannot take back its failure.
    if (file && cases.get(key)?.outcome !== 'failed')
      cases.set(key, { id: `${file}::${Test}`, outcome, detail });
  }
  return [...cases.values()];
}

export function goTestNames(source: string): string[] {
  const names = source.match(/(?<=^func )(Test|Example|Fuzz)[\p{L}\p{N}_]*(?=\s*\()/gmu) ?? [];
  return names.filter((name) => name !== 'TestMain');
}

export function goModule(manifest: string): string {
  return /^module\s+"?([^\s"]+)/m.exec(manifest)?.[1] ?? '';
}

/** The packages that a file imports, less those that another package could not. */
export function goImports(source: string): string[] {
  const declarations = source.match(/^import\s*(\([^)]*\)|.*)/gm) ?? [];
  const paths = declarations.flatMap((text) => text.match(/(?<=")[a-z][\w./~-]*(?=")/g) ?? []);
  return paths.filter((path) => !/(^|\/)internal(\/|$)|\.\.\./.test(path));
}
