// One incident: what was seen, the evidence as pictures, and what people have done about it.
import { get, hasCode } from "./api.js";
import { fill, h } from "./dom.js";
import { count, counted, duration, service, UNKNOWN } from "./format.js";
import { activityHours } from "./history.js";
import { lastList } from "./incidents_page.js";
import { keyButton } from "./keys.js";
import { kindName, whatToCheck } from "./kinds.js";
import { logFilterButton } from "./log_filter.js";
import { hourlyLane, lanes, moments, rarity, rhythm, spread, stretch } from "./pictures.js";
import { hostLink, href, peerLink } from "./route.js";
import { HOUR_MS, minute } from "./time.js";
import { incidentStateBadge, severityBadge, triage } from "./triage.js";
import { button, callout, card, empty, facts, note, quiet, toolbar, twoLines } from "./widgets.js";

/** @import { Hour } from "./history.js" */
/** @import { Keys } from "./keys.js" */
/** @import { Lane, Span } from "./pictures.js" */
/** @import { Route } from "./route.js" */
/** @import { Context, Page } from "./shell.js" */

const FINDINGS_AT_FIRST = 4;
const MOST_LANES = 12;
const COLOURS = { high: "--bad", medium: "--warn", low: "--busy", info: "--quiet" };

const NEXT_STEPS = {
  open: "Confirm a real attack, or dismiss what is harmless. Either can be undone.",
  confirmed:
    "It is real, and goes on gathering findings. Close it once the host has been dealt with.",
  dismissed:
    "It is harmless. More of the same raises no alert, but anything new opens another incident.",
  closed: "It is over. If the host does the same again, that is a new incident.",
};

/** @type {(finding: v1.Finding) => Span} */
const spanOf = (finding) => ({
  from: Date.parse(finding.first_seen),
  until: Date.parse(finding.last_seen),
});

/**
 * The time of the findings, and some before it to compare with.
 * @param {v1.Incident} incident
 * @returns {Span}
 */
function timeShown({ findings }) {
  const from = Math.min(...findings.map((finding) => spanOf(finding).from));
  const until = Math.max(...findings.map((finding) => spanOf(finding).until));
  const lead = Math.max(3 * HOUR_MS, (until - from) / 4);
  return {
    from: Math.floor((from - lead) / HOUR_MS) * HOUR_MS,
    until: Math.ceil(until / HOUR_MS) * HOUR_MS,
  };
}

/**
 * @param {v1.Incident} incident
 * @param {Hour[]} hours
 */
function timelineCard(incident, hours) {
  const span = timeShown(incident);
  const raised = moments(incident.raised ? [Date.parse(incident.raised)] : []);
  const left = incident.findings.length - MOST_LANES;
  /** @type {Lane[]} */
  const rows = incident.findings
    .slice(0, MOST_LANES)
    .map((finding) => [
      [
        kindName(finding.kind),
        quiet(finding.name ?? finding.peer ?? (service(finding) !== UNKNOWN && service(finding))),
      ],
      40,
      [stretch(spanOf(finding), COLOURS[finding.severity]), raised],
    ]);
  return card(
    "Timeline",
    incident.raised &&
      h(
        "span",
        { class: "legend" },
        h("span", {}, h("i", { class: "upright" }), "Raised ", minute(incident.raised)),
      ),
    lanes(span, hours.length > 0 ? [...rows, hourlyLane(span, hours, "All its flows")] : rows),
    left > 0 && note(`And ${counted(left, "lesser finding")}, listed below.`),
  );
}

/**
 * What all of a finding's flows have in common. Of many peers or ports, it names only the latest.
 * @param {string} host
 * @param {v1.Finding} finding
 */
function common(host, finding) {
  const { kind, peer, port, evidence } = finding;
  const manyPeers = kind === "model" && (evidence?.servers ?? 0) > 1;
  const manyPorts = kind === "lateral" || (evidence?.ports ?? 0) > 1;
  return {
    ...finding,
    host,
    peer: manyPeers ? undefined : peer,
    name: manyPeers ? undefined : finding.name,
    port: manyPorts ? undefined : port,
    proto: kind === "model" || kind === "probed" ? undefined : finding.proto,
  };
}

/**
 * @param {v1.Incident} incident
 * @param {v1.Finding} finding
 */
function findingCard({ host, findings }, finding) {
  const { kind, summary, flows, evidence, sensor } = finding;
  const shared = common(host, finding);
  const { from, until } = spanOf(finding);
  const firstOfKind = findings.find((other) => other.kind === kind) === finding;
  return h(
    "section",
    { class: "card finding" },
    h(
      "header",
      {},
      h("div", { class: "title" }, h("h2", {}, kindName(kind)), severityBadge(finding)),
      logFilterButton(shared),
    ),
    h("p", { class: "lead" }, summary),
    h(
      "div",
      { class: "pictures" },
      evidence && [
        rhythm(evidence.gaps),
        spread(evidence.servers, evidence.ports),
        shared.peer && rarity(evidence.other_hosts, "peer"),
      ],
    ),
    h(
      "div",
      { class: "halves" },
      facts([
        ["Name", shared.name && peerLink(shared.name)],
        ["Peer", shared.peer && peerLink(shared.peer)],
        ["Its owner", shared.peer && finding.peer_owner],
        [
          "Listed",
          finding.indicator && [peerLink(finding.indicator), ` in ${finding.indicator_source}`],
        ],
        ["Service", service(shared) !== UNKNOWN && service(shared)],
        ["Sensor", sensor],
      ]),
      facts([
        [
          "Flows",
          flows > 0 && [count(flows), until > from && ` in ${duration((until - from) / 1000)}`],
        ],
        ["Since", minute(finding.first_seen)],
        ["ATT&CK", finding.technique],
      ]),
    ),
    firstOfKind && whatToCheck(kind) && note(h("b", {}, "What to check. "), whatToCheck(kind)),
  );
}

/**
 * Says so if the verdict in force replaced somebody else's opposite one.
 * @param {v1.Incident} incident
 */
function disagreement({ notes, state }) {
  const [earlier, later] = notes
    .filter(({ action }) => action === "confirmed" || action === "dismissed")
    .slice(-2);
  if (
    later?.action !== state ||
    later.text === "Undo" ||
    later.author === earlier.author ||
    later.action === earlier.action
  )
    return undefined;
  return callout(
    "warn",
    `${earlier.author} ${earlier.action} this, and then ${later.author} ${later.action} it. The later verdict stands.`,
  );
}

/** @param {v1.Incident} incident */
function record(incident) {
  const entries = incident.notes
    .toReversed()
    .map(({ time, author, action, text }) =>
      h(
        "li",
        {},
        twoLines(
          [h("b", {}, author), ` ${action || "wrote"}`, text && h("p", {}, text)],
          minute(time),
        ),
      ),
    );
  return [
    card(
      `Incident ${incident.id}`,
      undefined,
      facts([
        ["Owner", incident.owner ?? quiet("Nobody")],
        ["Opened", minute(incident.opened)],
        ["Last seen", minute(incident.last_seen)],
      ]),
      h("a", { href: href("hosts", incident.host) }, "All that this host has done"),
    ),
    card(
      "Notes",
      undefined,
      entries.length > 0
        ? h("ul", { class: "rows notes" }, entries)
        : note("Nobody has worked on it yet."),
    ),
  ];
}

/**
 * @param {Context} context
 * @param {Route} route
 * @returns {Page}
 */
export function incidentPage(context, { id }) {
  const [top, main, side] = [0, 1, 2].map(() => h("div", { class: "stack" }));
  /** @type {v1.Incident | undefined} */
  let incident;
  /** @type {Hour[]} */
  let hours = [];
  let hoursAsOf = "";
  let showsAll = false;

  const actions = triage(context, () => (incident ? [incident] : []), context.refresh);
  const place = lastList.ids.indexOf(Number(id));
  const [previous, next] = place < 0 ? [] : [lastList.ids[place - 1], lastList.ids[place + 1]];
  const goTo = (/** @type {string} */ address) => () => (location.hash = address);
  /** @type {Keys} */
  const keys = {
    ...actions.keys,
    ...(next && { j: ["Next", goTo(href("incidents", next))] }),
    ...(previous && { k: ["Previous", goTo(href("incidents", previous))] }),
    escape: ["Back to the list", goTo(lastList.address)],
  };

  function draw() {
    if (!incident) return;
    const shown = incident;
    const findings = showsAll ? shown.findings : shown.findings.slice(0, FINDINGS_AT_FIRST);
    const hidden = shown.findings.length - findings.length;
    fill(
      top,
      h(
        "header",
        { class: "heading split" },
        h(
          "div",
          {},
          h(
            "div",
            { class: "title" },
            h("h1", {}, hostLink(shown.host), shown.host_name && quiet(` ${shown.host_name}`)),
            severityBadge(shown),
            incidentStateBadge(shown),
          ),
          context.may.label && note(NEXT_STEPS[shown.state]),
        ),
        toolbar(["escape", "k", "j"].map((key) => key in keys && keyButton(keys, key, "small"))),
      ),
      toolbar(actions.buttons("")),
      disagreement(shown),
    );
    const showAll = () => {
      showsAll = true;
      draw();
    };
    fill(
      main,
      timelineCard(shown, hours),
      findings.map((finding) => findingCard(shown, finding)),
      hidden > 0 && button(`Show ${counted(hidden, "more finding")}`, showAll),
    );
    fill(side, record(shown));
  }

  function drawAbsence() {
    const back = h("a", { href: lastList.address }, "Go to the list");
    fill(
      top,
      h("h1", {}, "Incidents"),
      h("div", { class: "card" }, empty(`There is no incident ${id}`, back)),
    );
  }

  return {
    element: h("div", { class: "stack" }, top, h("div", { class: "columns" }, main, side)),
    keys,
    async update() {
      if (!/^\d{1,15}$/.test(id)) return drawAbsence();
      try {
        incident = /** @type {v1.Incident} */ (await get(`incidents/${id}`));
      } catch (error) {
        if (hasCode(error, "not_found")) return drawAbsence();
        throw error;
      }
      // The incident can be worked on even if its history is slow to come, or fails.
      draw();
      // History is written a little after the findings, so it is read again each minute.
      const asOf = `${incident.last_seen} ${new Date().getMinutes()}`;
      if (asOf === hoursAsOf) return;
      const [from, until] = Object.values(timeShown(incident)).map((time) =>
        new Date(time).toJSON(),
      );
      hours = await activityHours({ host: incident.host, from, until });
      hoursAsOf = asOf;
      draw();
    },
  };
}
