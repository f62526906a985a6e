import type { Span } from '../../../report/document.ts';
import { SPAN_KINDS, type CountedSpan, type SpanKind } from '../text/spans.ts';

/** Where spans overlap, the kind that comes later here shows. */
const LAYERS: SpanKind[] = ['list-item', 'header', 'preamble', 'offer', 'bold', 'hedge'];

export const LEGEND: Span[] = SPAN_KINDS.flatMap((kind) => [{ mark: kind, kind }, ' ']);

/** A reply's Markdown, cut into plain and marked stretches. */
export function markSpans(text: string, spans: CountedSpan[]): Span[] {
  const kinds = Array.from<SpanKind | undefined>({ length: text.length });
  for (const layer of LAYERS) {
    for (const { kind, start, end } of spans.filter((span) => span.kind === layer)) {
      // Marking a whole item would hide all else, so its bullet or number stands for it.
      kinds.fill(kind, start, kind === 'list-item' ? start + text.slice(start, end).search(/\s|$/) : end);
    }
  }
  const starts = kinds.flatMap((kind, index) => (index === 0 || kind !== kinds[index - 1] ? [index] : []));
  return starts.map((start, n) => {
    const [kind, stretch] = [kinds[start], text.slice(start, starts[n + 1])];
    return kind ? { mark: stretch, kind } : stretch;
  });
}
