import { expect, test } from 'vitest';
import { runnablesOf } from '../../../../agents/claude/audit/hook-scripts.ts';

test.each<[string, string[]]>([
  ['~/hooks/a.sh --out /tmp/log > /tmp/out 2>&1', ['/home/me/hooks/a.sh']],
  ['"$CLAUDE_PROJECT_DIR"/.claude/a.sh', ['/my shop/.claude/a.sh']],
  ['python3 -u "${HOME}/a b.py" data.py', ['python3', '/home/me/a b.py']],
  ['DEBUG=1 uv run --quiet hooks/a.py', ['/my shop/hooks/a.py']],
  ['cd tools && ./a.sh | node b.mjs', ['/my shop/tools/a.sh', '/my shop/tools/b.mjs']],
  ['cat >> /tmp/log\n/usr/bin/env bash a.sh', ['cat', '/my shop/a.sh']],
  [`bash -c 'echo a.sh'`, ['bash']],
  ['python3 -m pytest tests/test_a.py', ['python3']],
  ['echo "see ./a.sh" # ./b.sh', []],
  ['$UNSET/a.sh; cd $UNSET; ./b.sh', []],
  ['"$(git rev-parse --show-toplevel)/a.sh"', []],
  ['command -v lint && lint', []],
])('%s runs %j', (command, expected) => {
  const found = runnablesOf(command, '/my shop', { HOME: '/home/me', CLAUDE_PROJECT_DIR: '/my shop' });
  expect(found.flatMap(Object.values)).toEqual(expected);
});
