import { execaSync } from 'execa';
import type { Candidate } from '../../host/tasks/making/candidate.ts';
import { makeFolder, writeFiles } from './folders.ts';

export function git(dir: string, ...args: string[]): string {
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  return execaSync('git', [...author, ...args], { cwd: dir }).stdout;
}

/** Writes the files and commits everything. Gives the commit's id. */
export function commit(dir: string, files: Record<string, string>, message = 'Change'): string {
  git(writeFiles(dir, files), 'add', '--all');
  git(dir, 'commit', '--quiet', '--allow-empty', '--message', message);
  return git(dir, 'rev-parse', 'HEAD');
}

/** A new repository with one commit for each set of files. */
export function makeRepository(...commits: Record<string, string>[]): string {
  const dir = makeFolder();
  git(dir, 'init', '--quiet', '--initial-branch=main');
  for (const files of commits) commit(dir, files);
  return dir;
}

/** A unittest file about the modules of the package `shop`, with one assertion in each test. */
export function shopTests(claims: Record<string, string>): string {
  const tests = Object.entries(claims).map(
    ([name, claim]) => `    def test_${name}(self):\n        self.assertTrue(${claim})\n`,
  );
  return `import unittest\nfrom shop import prices, stock\n\nclass Shop(unittest.TestCase):\n${tests.join('\n')}`;
}

const prices = (threshold: string) => `def shipping(total):
    if total ${threshold} 50:
        return 0
    return 5
`;
const DISCOUNT = 'def discounted(total, percent):\n    return total - total * percent // 100\n';

/** A task needs a failing test to show and one to hide. */
const twice = (claims: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(claims).flatMap(([name, claim]) => [
      [name, claim],
      [`${name}_again`, claim],
    ]),
  );

export const SHOP_CLAIMS = twice({
  small: 'prices.shipping(49) == 5',
  left: 'stock.left(5, 2) == 3',
  empty: 'stock.left(1, 2) == 0',
});
const WITH_FIX = { ...SHOP_CLAIMS, ...twice({ threshold: 'prices.shipping(50) == 0' }) };
const WITH_FEATURE = {
  ...WITH_FIX,
  ...twice({ discount: '__import__("shop.offers").offers.discounted(200, 10) == 180' }),
};

/** A Python history with a src/ layout. It has two commits worth mining, a fix and a new module, and one that changes no behaviour. */
export function makeShop(): string {
  const dir = makeRepository({
    '.gitignore': '.env\n',
    'CHANGELOG.md': '# Changes\n',
    'src/shop/__init__.py': '',
    'src/shop/prices.py': prices('>'),
    'src/shop/stock.py': 'def left(held, sold):\n    return max(0, held - sold)\n',
    'tests/test_shop.py': shopTests(SHOP_CLAIMS),
  });
  const fix = { 'src/shop/prices.py': prices('>='), 'CHANGELOG.md': '# Changes\nUse >= in shipping.\n' };
  commit(dir, { ...fix, 'tests/test_shop.py': shopTests(WITH_FIX) }, 'Use >= in shipping');
  commit(dir, {
    'src/shop/offers.py': DISCOUNT,
    'tests/test_shop.py': shopTests(WITH_FEATURE),
  });
  commit(dir, {
    'src/shop/__init__.py': '"""A shop."""\n',
    'tests/test_shop.py': `${shopTests(WITH_FEATURE)}\n`,
  });
  return writeFiles(dir, { '.env': 'SECRET=1\n' });
}

/** A fault that may become a task, with none of its tests held back. */
export function candidateOf(keys: Pick<Candidate, 'name' | 'commit' | 'tests' | 'breaks'>): Candidate {
  const size = { files: 1, lines: 2 };
  return { origin: 'Made.', subject: 'A fault', size, revert: [], hidden: [], ...keys };
}
