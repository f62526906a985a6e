import type { Grid, GridPair } from './document.ts';
import type { Content, Element } from './elements.ts';

/** Where a pair opens. A modal dialog brings Escape and the handling of focus with it. */
export const DIALOG = `<dialog aria-labelledby="pair-title"><header><h2 id="pair-title" aria-live="polite"></h2>
<button data-move="-1">Previous</button><button data-move="1">Next</button><button data-close autofocus>Close</button>
</header><article></article></dialog>`;

/** All that a page runs. It makes elements and text nodes from a pair's data, and never parses markup. */
export const SCRIPT = `
const dialog = document.querySelector('dialog');
let current;

function build(content) {
  if (typeof content === 'string') return content;
  const [tag, attributes, ...children] = content;
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) element.append(build(child));
  return element;
}

function show(button) {
  current = button;
  const [title, ...contents] = JSON.parse(document.getElementById(button.dataset.pair).textContent);
  dialog.querySelector('h2').textContent = title;
  dialog.querySelector('article').replaceChildren(...contents.map(build));
  if (!dialog.open) history.pushState('pair', '');
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

document.addEventListener('click', ({ target }) => {
  const button = target.closest('button');
  if (!button) return;
  if (button.dataset.pair) return show(button);
  if (!button.dataset.move) return dialog.close();
  const shown = [...current.closest('.grid').querySelectorAll('button')].filter((each) => each.offsetParent);
  show(shown.at((shown.indexOf(current) + Number(button.dataset.move)) % shown.length));
});
dialog.addEventListener('close', () => {
  if (history.state === 'pair') history.back();
  current.focus();
});
addEventListener('popstate', () => history.state === 'pair' || dialog.close());
`;

/** `idOf` names the block of data that a pair's button opens. The filter is the stylesheet's. */
export function gridElement({ heading, arms, rows }: Grid, idOf: (pair: GridPair) => string): Element {
  const pairs = rows.flatMap((row) => row.pairs);
  const disagreeing = pairs.filter(disagrees).length;
  const hasKept = pairs.some(({ trials }) => trials.some((trial) => trial?.kept));
  const introduction: Content[] = [
    ['h2', {}, heading ?? ''],
    [
      'p',
      { class: 'note' },
      `Open a pair to see what each setting did. Its marks are in the order ${arms.join(', ')}: ✓ passed, ✗ failed.`,
      hasKept ? ' An underlined mark is a trial kept from an earlier run.' : '',
    ],
    ['noscript', {}, ['p', {}, 'Opening a pair needs JavaScript. report.md says why each trial failed.']],
    disagreeing === 0
      ? ['p', {}, 'The settings agree in every pair.']
      : [
          'label',
          {},
          ['input', { type: 'checkbox' }],
          ` Only the pairs that disagree (${disagreeing} of ${pairs.length})`,
        ],
  ];
  const body = rows.map((row): Element => [
    'tr',
    row.pairs.some(disagrees) ? { class: 'disagree' } : {},
    ['th', { scope: 'row' }, row.task],
    ...row.cells.map((cell, index): Element => ['td', { 'data-arm': arms[index] ?? '' }, cell]),
    ['td', {}, ...row.pairs.map((pair) => button(pair, arms, idOf(pair)))],
  ]);
  const header = ['Task', ...arms, 'Pairs'].map((name): Element => ['th', { scope: 'col' }, name]);
  const table: Element = ['table', {}, ['thead', {}, ['tr', {}, ...header]], ['tbody', {}, ...body]];
  return ['section', { class: 'grid' }, ...(heading ? introduction : []), ['div', { class: 'table' }, table]];
}

function disagrees({ trials }: GridPair): boolean {
  return new Set(trials.flatMap((trial) => trial?.passed ?? [])).size > 1;
}

function button(pair: GridPair, arms: string[], id: string): Element {
  const outcomes = pair.trials.map((trial) =>
    trial ? `${trial.passed ? 'passed' : 'failed'}${trial.kept ? ' kept' : ''}` : 'absent',
  );
  const spoken = outcomes.map((outcome, index) => `${arms[index]} ${outcome.replace(' kept', ' (kept)')}`);
  const label = `Pair ${pair.number}: ${spoken.join(', ')}`;
  return [
    'button',
    { 'data-pair': id, 'aria-label': label, title: label, ...(disagrees(pair) && { class: 'disagree' }) },
    String(pair.number),
    ...pair.trials.map((trial, index): Element => [
      'b',
      { class: outcomes[index] ?? '' },
      trial ? (trial.passed ? '✓' : '✗') : '–',
    ]),
  ];
}
