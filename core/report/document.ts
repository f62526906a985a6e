/** A stretch of text. Renderers escape all of it, so nothing that a user or a model wrote becomes markup. */
export type Span = string | { code: string } | { strong: string } | { mark: string; kind: string };
export type Inline = Span | Span[];

type Tone = 'good' | 'neutral' | 'warning';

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
  /** The few figures that a reader decides from. */
  | { tiles: Tile[] }
  /** HTML only. */
  | { grid: Grid }
  /** Markdown only: what stands in for a grid. */
  | { markdown: Block[] }
  /** HTML only. `svg` is called on demand, and must itself escape any text that it holds. */
  | { figure: () => Promise<string>; caption: string };

export interface Tile {
  label: string;
  values: { value: string; of: string }[];
  note: string;
}

/** Tasks by arms, with a button for each pair. */
export interface Grid {
  heading?: string;
  arms: string[];
  rows: { task: string; cells: string[]; pairs: GridPair[] }[];
}

export interface GridPair {
  number: number;
  /** In the order of the arms. Null where an arm has no trial in this pair. */
  trials: ({ passed: boolean; kept: boolean } | null)[];
  /** Called for one pair at a time, since it reads that pair's raw output. It gives no figure and no grid. */
  content: () => Promise<Block[]>;
}

export interface Report {
  title: string;
  blocks: Block[];
}

export function spansOf(inline: Inline): Span[] {
  return Array.isArray(inline) ? inline : [inline];
}

/** Our sentences are also printed in a terminal, so they put commands, flags and keys between backticks. */
export function withCode(inline: Inline): Span[] {
  return spansOf(inline).flatMap<Span>((span) =>
    typeof span === 'string'
      ? span
          .split(/`((?:calibrate|claude|codex|--)[^`\n]*|[a-z_.]+(?:: \w+)?)`/)
          .map((text, index) => (index % 2 ? { code: text } : text))
      : span,
  );
}
