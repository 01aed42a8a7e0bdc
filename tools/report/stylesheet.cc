#include "tools/report/stylesheet.h"

namespace driftgate::report {

Html Stylesheet() {
  return Markup(R"css(<style>
:root {
  color-scheme: light; --paper: #fff; --ink: #1b2230; --quiet: #5a6475; --line: #e1e5ec;
  --wash: #eef1f6; --curve: #1c5fd0; --gain: #13794a; --cost: #bb4210; --caution: #fdf4dc;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark; --paper: #12161d; --ink: #e5e9f0; --quiet: #9ba6b7; --line: #2b3340;
    --wash: #202733; --curve: #72a9ff; --gain: #55cc92; --cost: #ff9560; --caution: #332a12;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 66rem; margin: 0 auto; padding: 2.5rem 1.5rem; background: var(--paper);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word;
  print-color-adjust: exact; -webkit-print-color-adjust: exact;
}
h1 { margin: 0; font-size: 1.75rem; line-height: 1.2; }
h2 { margin: 0 0 .5rem; font-size: 1.2rem; }
h3 { margin: 1.5rem 0 .4rem; font-size: 1rem; }
h2, h3, .note, .legend { break-after: avoid; }
figure, tr, .figures, .interval, .intervals, dl div { break-inside: avoid; }
p { max-width: 50rem; margin: .5rem 0; }
header p, footer, .note, figcaption span, .interval span, dt, summary { color: var(--quiet); }
section, footer { margin-top: 2rem; padding-top: 1.25rem; border-top: 1px solid var(--line); }
footer, .note, .legend, table, dl, .interval, summary { font-size: .875rem; }
.headline { font-size: 1.3rem; line-height: 1.4; }
.caution { padding: .6rem .9rem; border-radius: 6px; background: var(--caution); }
details { margin-top: .75rem; }
summary { cursor: pointer; }
code { white-space: nowrap; }

table { width: 100%; margin-top: 1rem; border-collapse: collapse; }
th, td { padding: .4rem .6rem; border-bottom: 1px solid var(--line); text-align: right; }
td { font-variant-numeric: tabular-nums; }
thead th { color: var(--quiet); font-weight: normal; vertical-align: bottom; }
th:first-child { padding-left: 0; text-align: left; }
.prose th, .prose td { text-align: left; vertical-align: top; white-space: nowrap; }
.prose td:last-child { width: 100%; white-space: normal; }
dl { margin: .5rem 0; }
dl div { display: flex; gap: 1rem; padding: .2rem 0; }
dt { flex: 0 0 8rem; }
dd { min-width: 0; margin: 0; overflow-wrap: anywhere; }
.settings { columns: 17rem; column-gap: 2.5rem; }
.settings div { justify-content: space-between; border-bottom: 1px solid var(--line); }
.settings dt { flex: none; }

svg { overflow: visible; }
driftgate-chart { display: flex; contain: inline-size; overflow: hidden; }
driftgate-chart::part(canvas) { max-width: 100%; }
.charts {
  display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 24rem), 1fr));
  gap: 1.25rem 2rem; margin-top: 1rem;
}
figure { min-width: 0; margin: 0; }
.ends {
  display: grid; grid-template-columns: 1fr auto 1fr; gap: .75rem; max-width: none;
  margin: 0 14px 0 48px; color: var(--quiet); font-size: 12px;
}
.ends :last-child { text-align: right; }
.curve { stroke: var(--curve); stroke-width: 2; }
.reference { stroke: var(--quiet); stroke-width: 1.5; stroke-dasharray: 4 3; }
.commit, .gain { --tone: var(--gain); }
.rollback, .cost { --tone: var(--cost); }
.neither { --tone: var(--quiet); }
path { fill: var(--tone); }
.bar { stroke: var(--tone); stroke-width: 2.5; }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.25rem; margin: .5rem 0; padding: 0; }
.legend li { display: flex; align-items: center; gap: .4rem; }
.legend svg { width: 22px; height: 12px; }

.interval { display: grid; grid-template-columns: 15rem minmax(0, 1fr) 17rem; gap: 0 1.75rem; }
.interval p { margin: .4rem 0; }
.interval driftgate-chart { grid-column: 2; align-items: center; }
.interval strong { color: var(--tone); }
.high { --tone: var(--cost); }
.medium { --tone: var(--curve); }
.low, .info { --tone: var(--quiet); }
.badge {
  padding: 0 .45rem; border: 1px solid; border-radius: 1rem; color: var(--tone); font-size: .8rem;
  font-weight: normal; vertical-align: middle;
}
a { color: var(--curve); }
.finding {
  display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 20rem), 1fr));
  gap: 0 2rem; align-items: center; font-size: .875rem;
}
.finding p { margin: .3rem 0; overflow-wrap: anywhere; }
.finding.scale p { display: flex; justify-content: space-between; color: var(--quiet); }
.name { display: inline-block; width: 12rem; }
.share { display: inline-block; width: min(22rem, 30vw); }

@media (max-width: 56rem) {
  .interval { grid-template-columns: 11rem minmax(0, 1fr) 12rem; gap: 0 1.25rem; }
}
@media screen and (max-width: 44rem) {
  body { padding: 1.5rem 1rem; }
  .headline { font-size: 1.1rem; }
  thead { display: none; }
  table, .interval { font-size: .8rem; }
  tr {
    display: grid; grid-template: repeat(5, auto) / 3fr 2fr; grid-auto-flow: column; gap: 0 1.5rem;
    padding: .5rem 0; border-top: 1px solid var(--line);
  }
  th, td { padding: .1rem 0; border: 0; }
  th { grid-area: 1 / 1 / 2 / 3; }
  td { display: flex; justify-content: space-between; gap: .25rem; white-space: nowrap; }
  td::before { content: attr(data-name); color: var(--quiet); text-align: left; }
  .prose tr { display: flex; flex-wrap: wrap; gap: 0 1rem; }
  .prose td:last-child::before { content: none; }
  .interval { display: block; padding: .4rem 0; border-top: 1px solid var(--line); }
  .interval.scale { padding: 0; border: 0; }
  .interval p { margin: 0; }
  .interval br { display: none; }
  .share { display: block; width: 100%; margin: .2rem 0; }
  .interval driftgate-chart { height: 24px; }
}
@media print {
  body { max-width: none; padding: 0; font-size: 13px; }
  footer, .note, .legend, table, dl, .interval { font-size: 11px; }
  th, td { padding: .25rem .35rem; }
  .headline { font-size: 16px; }
  .charts { grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); }
  .settings { columns: 12rem; }
  details:not([open]) { display: none; }
}
</style>)css");
}

}  // namespace driftgate::report
