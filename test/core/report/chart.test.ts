import { parseHTML } from 'linkedom';
import { expect, it } from 'vitest';
import { chart } from '../../../core/report/chart.ts';

it('draws for a desktop and a phone, and keeps names as text', async () => {
  const name = '"><script>alert(1)</script>';
  const html = await chart({
    label: name,
    key: [{ name, colour: 'var(--series-1)' }],
    draw: (plot) => ({ marks: [plot.dot([{ name, x: 1 }], { x: 'x', y: 'name', fill: 'var(--series-1)' })] }),
  })();
  const { document } = parseHTML(`<html><body>${html}</body></html>`);
  expect([...document.querySelectorAll('svg')].map((svg) => svg.getAttribute('width'))).toEqual([
    '860',
    '350',
  ]);
  expect(document.querySelector('script')).toBeNull();
  expect(document.querySelector('.key')?.textContent).toBe(`■ ${name}`);
});
