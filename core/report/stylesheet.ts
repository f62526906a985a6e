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
pre, .table { overflow-x: auto; }
blockquote { white-space: pre-wrap; font-size: .92rem; }
ins, del { text-decoration: none; } ins { color: var(--good); } del { color: var(--bad); }
.callout { border-left: 4px solid var(--muted); }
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
`;
