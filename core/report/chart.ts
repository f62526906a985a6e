import type * as Plot from '@observablehq/plot';
import { escapeHtml } from './elements.ts';

type PlotLibrary = typeof Plot;

export interface Chart {
  /** What a screen reader says. */
  label: string;
  /** Shown above the chart. Colours are the stylesheet's, such as `var(--series-1)`. */
  key?: { name: string; colour: string; glyph?: string }[];
  draw: (plot: PlotLibrary, width: number) => Plot.PlotOptions;
}

/** Scaling one drawing down to a phone would shrink its text, so there are two and the stylesheet shows one. */
const WIDTHS = { wide: 860, narrow: 350 };

/** The `figure` of a block. The libraries load only when a page is drawn: they take longer than `decide` may. */
export function chart({ label, key = [], draw }: Chart): () => Promise<string> {
  return async () => {
    const [plot, { parseHTML }] = await Promise.all([import('@observablehq/plot'), import('linkedom')]);
    const { document } = parseHTML('<!doctype html><html></html>');
    const drawings = Object.entries(WIDTHS).map(([name, width]) => {
      const svg = plot.plot({ document, width, ariaLabel: label, ...draw(plot, width) });
      return `<div class="chart ${name}">${svg.outerHTML}</div>`;
    });
    const entries = key.map(
      ({ name, colour, glyph = '■' }) =>
        `<span><b style="color: ${escapeHtml(colour)}">${escapeHtml(glyph)}</b> ${escapeHtml(name)}</span>`,
    );
    return [...(key.length > 0 ? [`<div class="key">${entries.join('')}</div>`] : []), ...drawings].join('');
  };
}
