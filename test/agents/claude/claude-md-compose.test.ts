import { expect, it } from 'vitest';
import { scanImports } from '../../../agents/claude/claude-md/compose.ts';

it('finds the mentions that the client follows', () => {
  const markdown = [
    '@a.md **@bold.md** @dot.md. @part.md#x @with\\ space.md @~/home.md @/root.md @a.md',
    '- @list.md',
    '[@link.md](x)',
  ].join('\n\n');
  expect(scanImports(markdown)).toEqual([
    'a.md',
    'bold.md',
    'dot.md',
    'part.md',
    'with space.md',
    '~/home.md',
    '/root.md',
    'list.md',
    'link.md',
  ]);
});

it('finds none in code, comments or addresses', () => {
  const markdown = '`@a.md` me@b.md (@c.md)\n\n```\n@d.md\n```\n\n    @e.md\n\n<!-- @f.md -->';
  expect(scanImports(markdown)).toEqual([]);
});
