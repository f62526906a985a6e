/** A stretch of text. Renderers escape all of it, so nothing that a user or a model wrote becomes markup. */
export type Span = string | { code: string } | { strong: string } | { mark: string; kind: string };
export type Inline = Span | Span[];

export type Tone = 'good' | 'neutral' | 'warning';

/** A report is a list of blocks, rendered as Markdown or as one HTML page. */
export type Block =
  | { heading: string; level?: 2 | 3 }
  | { paragraph: Inline }
  | { callout: Inline; tone: Tone }
  | { list: Inline[] }
  | { table: { header: string[]; rows: Inline[][] } }
  | { code: string; language?: string }
  /** Quoted text with its line breaks kept. */
  | { quote: Inline }
  /** Folded away in HTML, and left out of Markdown. */
  | { details: string; blocks: Block[] }
  | { columns: { title: string; blocks: Block[] }[] }
  /** HTML only. `svg` is called on demand, and must itself escape any text that it holds. */
  | { figure: () => Promise<string>; caption: string };

export interface Report {
  title: string;
  blocks: Block[];
}

export function spansOf(inline: Inline): Span[] {
  return Array.isArray(inline) ? inline : [inline];
}
