import { appendFileSync, constants, existsSync, readFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { globSync } from 'tinyglobby';
import { crateName, parseCargoTest } from '../../../core/tasks/cargo-report.ts';
import { hasRustTests } from '../../../core/tasks/rust-tests.ts';
import { shellQuote } from '../../../core/text.ts';
import { readTexts } from '../tree.ts';
import { words, type Prebuild, type Runner } from './runner.ts';

const prebuild: Prebuild = {
  manifests: /(^|\/)(Cargo\.(toml|lock)|\.cargo\/config(\.toml)?)$/,
  async plan(tree, _, options) {
    const paths = [...tree.files.keys()];
    const manifests = await readTexts(
      tree,
      paths.filter((path) => /(^|\/)Cargo\.toml$/.test(path)),
    );
    const own = [...manifests.values()].flatMap((text) => crateName(text ?? '') ?? []);
    const stub = (path: string) => (path.endsWith('lib.rs') ? '' : 'fn main() {}\n');
    return {
      stubs: new Map(paths.filter((path) => path.endsWith('.rs')).map((path) => [path, stub(path)])),
      // Cargo would keep the names of the stubs, and might take them for builds of the real source.
      command: `${words(['cargo', 'test', '--no-run', '--tests', ...options])} || exit
for crate in ${words(own)}; do cargo clean -p "$crate"; rm -rf "$CARGO_TARGET_DIR"/*/.fingerprint/"$crate"-????????????????; done
rm -rf "$CARGO_TARGET_DIR"/*/incremental`,
    };
  },
  share: (from, to) =>
    cp(from, to, { recursive: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE }),
};

/** The flags that pick these files' programs, where each file is a program of its own. */
function targetsOf(tests: string[]): string[] | undefined {
  const names = tests.flatMap((test) => /^tests\/([^/]+)\.rs$/.exec(test)?.[1] ?? []);
  return names.length > 0 && names.length === tests.length
    ? names.flatMap((name) => ['--test', name])
    : undefined;
}

export const cargo: Runner = {
  languages: () => ['rust'],
  needsPackages: true,
  // A source file may hold tests too, and is a source all the same.
  usualTests: ['**/{src,tests}/**/*.rs'],
  canRun: (path) => path.endsWith('.rs'),
  check: ({ options }) => words(['cargo', 'test', ...options]),
  prepare({ cwd, tests, options, plant, reportFile }) {
    // Each must fail, so a source file that redefines one of these macros is found out.
    const claims = ['assert!(false)', 'assert_eq!(1, 2)', 'assert_ne!(1, 1)'];
    const planted = claims.map((claim, index) => `#[test] fn claim_${index}() { ${claim}; }`).join(' ');
    for (const path of tests.map((test) => join(cwd, test))) {
      if (hasRustTests(readFileSync(path, 'utf8')))
        appendFileSync(path, `\n#[cfg(test)] #[allow(warnings)] mod ${plant} { ${planted} }\n`);
    }
    const manifest = existsSync(join(cwd, 'Cargo.toml')) ? readFileSync(join(cwd, 'Cargo.toml'), 'utf8') : '';
    const isWorkspace = /^\[workspace\]/m.test(manifest) && !options.includes('--workspace');
    const targets = (!/\[\[test\]\]|autotests/.test(manifest) && targetsOf(tests)) || ['--tests'];
    const ours = ['--no-fail-fast', '--message-format=json-render-diagnostics', '--color=never', ...targets];
    const args = [...ours, ...(isWorkspace ? ['--workspace'] : []), ...options];
    const sources = new Set(globSync('**/*.rs', { cwd }));
    const report = shellQuote(reportFile);
    return {
      command: `cargo test ${words(args)} </dev/null >${report} 2>&1
status=$?; grep -Ev '^(\\{"reason"|test )|${plant}' ${report} | tail -n 200; exit $status`,
      parse: (text) =>
        parseCargoTest(text, (path) => relative(cwd, path), sources).filter(({ id }) =>
          tests.some((test) => id.startsWith(`${test}::`)),
        ),
    };
  },
  prebuild,
};
