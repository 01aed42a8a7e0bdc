// The queue of incidents, the most urgent first.
import { get, hasCode, list } from "./api.js";
import { choice, field } from "./dialog.js";
import { fill, h } from "./dom.js";
import { filterForm, readFilter } from "./filter_form.js";
import { count, counted } from "./format.js";
import { kindName } from "./kinds.js";
import { attempt, explain } from "./notices.js";
import { Pager } from "./pager.js";
import { hostLink, href, proposalLink } from "./route.js";
import { minute, startOfDay } from "./time.js";
import { gettingStarted, trafficHealth, trafficNotice } from "./traffic.js";
import { incidentStateBadge, isActive, severityBadge, triage } from "./triage.js";
import { button, callout, empty, heading, quiet, table, toolbar, twoLines } from "./widgets.js";

/** @import { Route } from "./route.js" */
/** @import { Context, Page } from "./shell.js" */
/** @import { Column } from "./widgets.js" */
/** @typedef {Record<"state" | "severity" | "host" | "from", string>} Filter empty is the default */

const PAGE_SIZE = 25;

/** @type {[string, string][]} */
const STATES = [
  ["", "Unresolved"],
  ["open", "Open"],
  ["confirmed", "Confirmed"],
  ["dismissed", "Dismissed"],
  ["closed", "Closed"],
  ["any", "Any"],
];

/** @type {[string, string][]} */
const SEVERITIES = [
  ["high", "High"],
  ["", "Medium, high"],
  ["low", "Low or higher"],
  ["info", "Any"],
];

/** The list as it was last seen, for an incident's page to step through and return to. */
export const lastList = { address: href("incidents"), ids: /** @type {number[]} */ ([]) };

/**
 * @param {Filter} filter
 * @param {string} token
 */
async function fetchIncidents({ state, severity, host, from }, token) {
  const { items, next } = await list("incidents", "incidents", {
    page_size: PAGE_SIZE,
    page_token: token,
    state: state === "any" ? undefined : state,
    severity: severity || "medium",
    host,
    from: from && (startOfDay(from).toJSON() ?? from),
  });
  // The open and confirmed ones come first, so the first that is neither ends their list.
  return state || items.every(isActive)
    ? { items, next }
    : { items: items.filter(isActive), next: "" };
}

/** @type {Column<v1.Incident>[]} */
export const INCIDENT_COLUMNS = [
  ["Severity", severityBadge],
  ["Host", ({ host, host_name: name }) => twoLines(hostLink(host), name)],
  [
    "What was seen",
    ({ id, findings }) =>
      twoLines(
        h(
          "a",
          { class: "subject", href: href("incidents", id), "data-incident": id },
          [
            ...new Set(
              findings
                .filter(({ severity }, index) => index === 0 || severity !== "info")
                .map(({ kind }) => kindName(kind)),
            ),
          ].join(", "),
          quiet(` #${id}`),
        ),
        findings[0]?.summary,
      ),
    "wrap",
  ],
  ["Last seen", ({ last_seen: time }) => minute(time)],
  ["State", (incident) => twoLines(incidentStateBadge(incident), incident.owner)],
];

/** @param {Filter} filter */
function filterFields(filter) {
  return [
    choice("State", "state", STATES, filter.state),
    choice("Severity", "severity", SEVERITIES, filter.severity),
    field("Host or network", { name: "host", value: filter.host, placeholder: "Any" }),
    field("Seen since", { name: "from", type: "date", value: filter.from }),
  ];
}

/**
 * @param {v1.DaemonStatus} status
 * @param {Filter} filter
 */
function nothingListed(status, filter) {
  if (Object.values(filter).some(Boolean))
    return empty("No incident matches", h("a", { href: href("incidents") }, "Clear the filter"));
  if (trafficHealth(status).unfed) return gettingStarted();
  const minor = (status.incidents?.low ?? 0) + (status.incidents?.info ?? 0);
  const questions = status.open_label_requests;
  return empty("No incident needs a person", [
    "New ones appear here by themselves. ",
    minor > 0 && [
      h(
        "a",
        { href: href("incidents", "", { severity: "info" }) },
        `See ${counted(minor, "minor one")}`,
      ),
      ". ",
    ],
    questions > 0 && [
      h("a", { href: href("questions") }, `Answer ${counted(questions, "question")}`),
      ".",
    ],
  ]);
}

/** @param {v1.DaemonStatus} status */
function approvalNotice({ state, proposal, learning }) {
  if (learning?.awaits_approval) {
    const link = h("a", { href: href("proposals") }, "See Model changes");
    return callout(
      "busy",
      h("span", {}, "An activity model waits for an operator's approval."),
      link,
    );
  }
  if (state !== "awaiting_approval" || !proposal) return undefined;
  const text = `Model ${proposal.challenger_version} waits for an operator's approval.`;
  return callout("busy", h("span", {}, text), proposalLink(proposal.id, "See the evidence"));
}

/**
 * @param {Context} context
 * @param {Route} route
 * @returns {Page}
 */
export function incidentsPage(context, route) {
  const filter = readFilter(route, ["state", "severity", "host", "from"]);
  const notices = h("div", { class: "stack tight" });
  const problem = h("div", { role: "alert" });
  const actions = h("div", { class: "actions" });
  const news = h("span");
  /** @type {Set<number>} */
  const ticked = new Set();
  /** @type {number | undefined} The id of the row that keys act on while none is ticked. */
  let cursor;
  /** @type {v1.DaemonStatus | undefined} */
  let status;

  /** @type {Pager<v1.Incident>} */
  const incidents = new Pager((token) => fetchIncidents(filter, token), drawRows, [
    "Previous",
    "Next",
  ]);

  function targets() {
    return incidents.items.filter(({ id }) => (ticked.size > 0 ? ticked.has(id) : id === cursor));
  }

  const { keys, buttons } = triage(context, targets, async (changed) => {
    const place = incidents.items.findIndex(({ id }) => id === cursor);
    const below = incidents.items.slice(place < 0 ? Infinity : place).map(({ id }) => id);
    for (const id of changed) ticked.delete(id);
    await incidents.reload().catch(() => "The poll below reports it.");
    moveTo(below.find((id) => incidents.items.some((one) => one.id === id)));
    await context.refresh();
  });

  /** @param {number[]} ids are ticked or, if they all are, unticked */
  function tick(ids) {
    const on = !ids.every((id) => ticked.has(id));
    for (const id of ids) ticked[on ? "add" : "delete"](id);
    incidents.draw();
  }

  /**
   * @param {string} name
   * @param {number[]} ids
   */
  function checkbox(name, ids) {
    const checked = ids.every((id) => ticked.has(id));
    return h("input", { type: "checkbox", "aria-label": name, checked, change: () => tick(ids) });
  }

  /** @param {v1.Incident[]} items */
  function drawRows(items) {
    const ids = items.map(({ id }) => id);
    Object.assign(lastList, { address: href("incidents", "", filter), ids });
    for (const id of ticked) if (!ids.includes(id)) ticked.delete(id);
    const chosen = targets().length;
    const hint = items.length > 0 && context.may.label;
    fill(
      actions,
      toolbar(
        hint &&
          h(
            "label",
            { class: "all" },
            checkbox("Select all", ids),
            chosen > 0 ? `${count(chosen)} selected` : "Select all",
          ),
        (items.length > 0 || context.may.label) && buttons("small"),
        news,
      ),
      hint &&
        chosen === 0 &&
        h(
          "span",
          { class: "quiet hint" },
          "Open one to see its evidence. ",
          h("kbd", {}, "?"),
          " lists the keys",
        ),
    );
    if (items.length === 0) return status && nothingListed(status, filter);
    /** @type {Column<v1.Incident>} */
    const select = ["Select", ({ id }) => checkbox(`Select incident ${id}`, [id]), "tick"];
    return table([...(context.may.label ? [select] : []), ...INCIDENT_COLUMNS], items, {
      look: ({ id }) =>
        [id === cursor && "current", ticked.has(id) && "ticked"].filter(Boolean).join(" "),
    });
  }

  /** @param {number | undefined} id */
  function moveTo(id) {
    cursor = id;
    incidents.draw();
    /** @type {HTMLElement | null} */
    const link = incidents.element.querySelector(`[data-incident="${id}"]`);
    link?.focus();
  }

  /** @param {number} rows */
  function step(rows) {
    const place = incidents.items.findIndex(({ id }) => id === cursor);
    moveTo(incidents.items[place < 0 ? 0 : place + rows]?.id ?? cursor);
  }

  async function restart() {
    fill(news);
    try {
      await incidents.restart();
      fill(problem);
    } catch (error) {
      if (!hasCode(error, "invalid_argument")) throw error;
      incidents.items = [];
      incidents.draw();
      fill(problem, callout("bad", h("span", {}, explain(error))));
    }
  }

  // Rows change in place and never move by themselves, or a click could land on another incident.
  async function keepUp() {
    const shown = incidents.items;
    if (shown.length === 0) return restart();
    const latest = await incidents.peek();
    /** @type {v1.Incident[]} */
    const rows = await Promise.all(
      shown.map(
        (row) => latest.find(({ id }) => id === row.id) ?? (gone.has(row) ? row : lastLook(row)),
      ),
    );
    if (shown !== incidents.items) return;
    incidents.items = rows;
    const fresh = latest.filter(({ id }) => !shown.some((row) => row.id === id)).length;
    const show = () => attempt(restart);
    fill(
      news,
      fresh > 0 &&
        button(`Show ${counted(fresh, "new incident")}`, show, { class: "small primary" }),
    );
    incidents.draw();
  }

  /** @type {WeakSet<v1.Incident>} Rows that have left this page of the list, and are shown still. */
  const gone = new WeakSet();

  /** @param {v1.Incident} row */
  async function lastLook(row) {
    const now = await get(`incidents/${row.id}`).catch((error) =>
      hasCode(error, "not_found") ? row : Promise.reject(error),
    );
    gone.add(now);
    return now;
  }

  return {
    element: h(
      "div",
      { class: "stack" },
      heading(
        "Incidents",
        "Your hosts that did or suffered something suspect, the most urgent first.",
      ),
      notices,
      h(
        "section",
        { class: "card queue", "aria-label": "Incidents" },
        filterForm(route, filter, filterFields(filter), () => attempt(restart)),
        problem,
        actions,
        incidents.element,
      ),
    ),
    keys: {
      j: ["Next incident; Enter opens it", () => step(+1)],
      k: ["Previous incident", () => step(-1)],
      ...(context.may.label && {
        x: ["Select this one", () => cursor && tick([cursor])],
        "*": ["Select all", () => tick(lastList.ids)],
      }),
      ...keys,
    },
    update(latest) {
      status = latest;
      fill(notices, trafficNotice(status), approvalNotice(status));
      return keepUp();
    },
  };
}
