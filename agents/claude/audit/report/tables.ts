import type { Block, Inline } from '../../../../core/report/document.ts';
import { formatNumber } from '../figures.ts';

type Cell = Inline | number | null;

const SHOWN_ROWS = 15;
const SHOWN_CHARACTERS = 120;

/** Nothing for no rows. Rows past `shown` are folded away in HTML, and only counted in Markdown. */
export function table(header: string[], cells: Cell[][], shown = SHOWN_ROWS): Block[] {
  const rows = cells.map((row) =>
    row.map((cell) => (cell === null || typeof cell === 'number' ? formatNumber(cell) : cell)),
  );
  if (rows.length <= shown) return rows.length === 0 ? [] : [{ table: { header, rows } }];
  return [
    { table: { header, rows: rows.slice(0, shown) } },
    {
      markdown: [
        { paragraph: `${formatNumber(rows.length - shown)} more are in the HTML report and in --json.` },
      ],
    },
    {
      details: `${formatNumber(rows.length - shown)} more`,
      blocks: [{ table: { header, rows: rows.slice(shown) } }],
    },
  ];
}

export function excerpt(text: string): Inline {
  return { code: text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text };
}
