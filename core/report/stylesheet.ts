/** The look of every HTML report. Charts take their colours from these variables. */
export const STYLESHEET = `
:root { color-scheme: light dark; --page: #fff; --ink: #1c2024; --muted: #5b6470; --line: #d9dde3; --panel: #f4f6f8;
  --good: #17753f; --warning: #a15c00; --bad: #c0302b; --series-1: #1f66c1; --series-2: #c2570c; --series-3: #7a45b8; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171a; --ink: #e6e9ec; --muted: #9aa4b0; --line: #343a42; --panel: #1e2227;
    --good: #5fce8d; --warning: #f0b24d; --bad: #ff8a84; --series-1: #6fb0ff; --series-2: #ffa060; --series-3: #c39bf5; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 16px/1.55 system-ui, sans-serif; }
main { max-width: 58rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; line-height: 1.25; }
h2 { font-size: 1.2rem; margin-top: 2.4rem; padding-bottom: .25rem; border-bottom: 1px solid var(--line); }
h3, h4 { font-size: 1rem; margin-bottom: .4rem; }
code, pre { font: .86em/1.5 ui-monospace, Menlo, monospace; }
pre, blockquote, .callout { margin: .8rem 0; padding: .75rem 1rem; background: var(--panel); border-radius: 6px; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; } .table { overflow-x: auto; }
blockquote { white-space: pre-wrap; font-size: .92rem; }
ins, del { text-decoration: none; } ins { color: var(--good); } del { color: var(--bad); }
.callout { border-left: 4px solid var(--muted); }
.callout:has(> strong:only-child) { font-size: 1.15rem; line-height: 1.4; }
.callout.warning:not(:has(> strong:only-child)) { margin: .5rem 0; padding: .45rem 1rem; font-size: .9rem; }
.callout.good { border-color: var(--good); } .callout.warning { border-color: var(--warning); }
table { width: 100%; border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .7rem .35rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
td.figure { white-space: nowrap; } .figure:not(:first-child) { text-align: right; }
td code { display: inline-block; max-width: min(22rem, 60vw); vertical-align: top; }
th, figcaption { color: var(--muted); font-size: .85rem; }
figure { margin: 1.2rem 0; } figure svg { max-width: 100%; height: auto; }
.chart svg { font-size: 12px; --plot-background: var(--page) !important; }
.chart.narrow { display: none; } .chart.narrow svg { width: 100%; max-width: 28rem; }
@media (max-width: 44rem) { .chart.wide { display: none; } .chart.narrow { display: block; } }
.key { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: .85rem; }
details { padding: .4rem 0; border-bottom: 1px solid var(--line); } summary { cursor: pointer; }
.columns { display: grid; gap: 0 1rem; grid-template-columns: repeat(auto-fit, minmax(min(18rem, 100%), 1fr)); }
.columns > * { min-width: 0; }
mark { color: inherit; border-radius: 3px; background: color-mix(in srgb, var(--mark, var(--warning)) 28%, transparent); }
mark.preamble { --mark: var(--series-1); } mark.offer { --mark: var(--series-3); } mark.bold { --mark: var(--good); }
mark.header { --mark: var(--bad); } mark.list-item { --mark: var(--muted); }
mark.passed { --mark: var(--good); } mark.failed, mark.error { --mark: var(--bad); } mark.kept { --mark: var(--series-1); }
:focus-visible { outline: 2px solid var(--series-1); outline-offset: 2px; }

.tiles { display: grid; gap: .75rem; margin: 1rem 0; grid-template-columns: repeat(auto-fit, minmax(min(15rem, 100%), 1fr)); }
.tiles > div { min-width: 0; padding: .75rem 1rem; border: 1px solid var(--line); border-radius: 8px; }
.tiles p { margin: 0; } .tiles .label { font-size: .9rem; font-weight: 600; }
.tiles .values { display: flex; flex-wrap: wrap; gap: 0 1.5rem; margin: .2rem 0 .4rem; overflow-wrap: anywhere; }
.tiles .values b { display: block; font-size: 1.6rem; line-height: 1.25; font-weight: 600; }
.tiles .values span, .note { color: var(--muted); font-size: .85rem; } .tiles .values b { color: var(--ink); }

button { padding: .3rem .7rem; font: inherit; font-size: .85rem; color: inherit; cursor: pointer;
  background: var(--page); border: 1px solid var(--line); border-radius: 6px; }
button:hover { border-color: var(--muted); }
.grid label { display: inline-block; padding: .3rem 0; cursor: pointer; }
.grid td, .grid tbody th { vertical-align: baseline; }
.grid tbody th { width: 34%; color: inherit; font-size: inherit; font-weight: 400; overflow-wrap: anywhere; }
.grid td[data-arm] { white-space: nowrap; } .grid td[data-arm], .grid thead th { padding-right: 1.2rem; }
.grid button { margin: .1rem .25rem .1rem 0; padding: .15rem .45rem; white-space: nowrap; color: var(--muted); }
.grid button.disagree { border-color: var(--warning); background: color-mix(in srgb, var(--warning) 9%, var(--page)); }
.grid button b { margin-left: .25rem; } b.passed { color: var(--good); } b.failed { color: var(--bad); }
b.kept { text-decoration: underline dotted; text-underline-offset: 3px; }
.grid:has(input:checked) :is(tbody tr, button):not(.disagree) { display: none; }
@media (max-width: 44rem) {
  .grid thead { display: none; }
  .grid tr { display: flex; flex-wrap: wrap; padding: .5rem 0; border-bottom: 1px solid var(--line); }
  .grid td, .grid tbody th { padding: .1rem 0; border: 0; } .grid tbody th, .grid td:last-child { width: 100%; }
  .grid td[data-arm] { white-space: normal; overflow-wrap: anywhere; font-size: .85rem; color: var(--muted); }
  .grid td[data-arm]::before { content: attr(data-arm) ': '; } .grid button { padding: .4rem .55rem; }
}

html:has(dialog[open]) { overflow: hidden; }
dialog { width: min(90rem, 100% - 2rem); height: calc(100% - 2rem); max-width: none; max-height: none; padding: 0;
  color: inherit; background: var(--page); border: 1px solid var(--line); border-radius: 10px; overflow-wrap: anywhere; }
dialog::backdrop { background: #0008; }
dialog header { position: sticky; top: 0; display: flex; flex-wrap: wrap; gap: .4rem; align-items: center;
  padding: .6rem 1.25rem; background: var(--page); border-bottom: 1px solid var(--line); }
dialog h2 { flex: 1 1 16rem; margin: 0; padding: 0; border: 0; font-size: 1.05rem;
  display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
dialog article { padding: 0 1.25rem 2rem; font-size: .94rem; }
dialog h3 { margin: 1.4rem 0 0; padding-top: .8rem; border-top: 1px solid var(--line); }
dialog h4 { margin: .7rem 0 0; color: var(--muted); font-size: .85rem; }
dialog p { margin: .6rem 0 .3rem; } dialog mark { padding: .05rem .35rem; }
dialog pre, dialog blockquote { margin: .3rem 0; padding: .5rem .75rem; }
dialog :is(pre, blockquote) { max-height: 24rem; overflow-y: auto; }
pre.output { background: none; border: 1px solid var(--line); }

@media (max-width: 44rem) {
  main { padding-top: .25rem; } h1 { font-size: 1.2rem; } table, th { font-size: .78rem; } th, td { padding-right: .4rem; }
  .callout:has(> strong:only-child) { padding: .5rem 1rem; font-size: 1rem; }
  .tiles { gap: .5rem; } .tiles > div { padding: .5rem 1rem; } .tiles .values { margin: 0; }
  .tiles .values b { display: inline; font-size: 1.2rem; } .grid table { font-size: .92rem; }
  td { overflow-wrap: anywhere; } .table.wide thead { display: none; }
  .table.wide tr { display: flex; flex-wrap: wrap; gap: 0 .9rem; padding: .45rem 0; border-bottom: 1px solid var(--line); }
  .table.wide td { padding: 0; border: 0; } .table.wide td:first-child { width: 100%; font-weight: 600; }
  .table.wide td + td::before { content: attr(data-label) ': '; color: var(--muted); }
  dialog { width: 100%; height: 100%; border: 0; border-radius: 0; }
}
`;
