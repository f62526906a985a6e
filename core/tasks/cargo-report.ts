import { posix } from 'node:path';
import * as z from 'zod';
import type { Outcome, TestCase } from './outcomes.ts';

const Program = z.object({ executable: z.string(), target: z.object({ src_path: z.string() }) });

const OUTCOMES: Record<string, Outcome> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };

/**
 * Reads both streams of `cargo test --message-format=json-render-diagnostics`.
 * `shorten` turns a full path into one of `sources`, which are the tree's Rust files.
 */
export function parseCargoTest(
  report: string,
  shorten: (path: string) => string,
  sources: Set<string>,
): TestCase[] {
  const [build = '', ...runs] = report.split(/^ +Running (?=.*\(.+\)$)/m);
  const roots = new Map<string, string>();
  for (const line of build.split('\n').filter((each) => each.startsWith('{"reason"'))) {
    const program = Program.safeParse(JSON.parse(line)).data;
    if (program) roots.set(posix.basename(program.executable), shorten(program.target.src_path));
  }
  return runs.flatMap((run) => {
    const root = roots.get(/([^/(]+)\)\n/.exec(run)?.[1] ?? '');
    return root === undefined ? [] : casesOf(run, root, sources);
  });
}

function casesOf(run: string, root: string, sources: Set<string>): TestCase[] {
  const details = new Map(
    [...run.matchAll(/^---- (\S+) stdout ----\n([^]*?)(?=^---- |^failures:$)/gm)].map(([, name, text]) => [
      name,
      text,
    ]),
  );
  const cases = new Map<string, TestCase>();
  // With one thread, what a test's child process prints comes between its name and its outcome.
  const results = /^test (\S+)(?: - should panic)? \.\.\. (?:(?!^test )[^])*?(ok$|FAILED$|ignored\b)/gm;
  for (const [, name = '', word = ''] of run.matchAll(results)) {
    // A test can print a line that reads as a pass, but cannot take back its failure.
    if (cases.get(name)?.outcome === 'failed') continue;
    const outcome = details.has(name) ? 'failed' : (OUTCOMES[word] ?? 'skipped');
    cases.set(name, { id: idOf(name, root, sources), outcome, detail: details.get(name)?.trim() ?? '' });
  }
  return [...cases.values()];
}

/** Follows a test's modules from its program's first file, for as long as they are files. */
function idOf(name: string, root: string, sources: Set<string>): string {
  const parts = name.split('::');
  let [file, folder, used] = [root, posix.dirname(root), 0];
  for (const [index, part] of parts.slice(0, -1).entries()) {
    folder = posix.join(folder, part);
    const found = [`${folder}.rs`, `${folder}/mod.rs`].find((path) => sources.has(path));
    if (found) [file, used] = [found, index + 1];
  }
  return [file, ...parts.slice(used)].join('::');
}

export function crateName(manifest: string): string | undefined {
  return /^\[package\][^]*?^name\s*=\s*["']([\w-]+)/m.exec(manifest)?.[1];
}
