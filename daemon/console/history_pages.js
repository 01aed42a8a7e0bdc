// What a host has done, who has talked to a peer, and the search that leads to either.
import { otherEnd } from "./activity_view.js";
import { answerButton } from "./answers.js";
import { get, hasCode, list } from "./api.js";
import { choice, field } from "./dialog.js";
import { fill, h } from "./dom.js";
import { filterForm, readFilter } from "./filter_form.js";
import { bytes, count, percent, service } from "./format.js";
import { activityHours } from "./history.js";
import { INCIDENT_COLUMNS } from "./incidents_page.js";
import { logFilterButton } from "./log_filter.js";
import { attempt, explain } from "./notices.js";
import { Pager } from "./pager.js";
import { hourly } from "./pictures.js";
import { hostLink, href, incidentLink } from "./route.js";
import { DAY_MS, minute, startOfDay } from "./time.js";
import {
  callout,
  card,
  empty,
  figures,
  heading,
  labelBadge,
  mono,
  note,
  table,
  toolbar,
  twoLines,
} from "./widgets.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */
/** @import { Context, Page } from "./shell.js" */
/** @import { Column } from "./widgets.js" */

const ADDRESS = /^(\d{1,3}(\.\d{1,3}){3}|[\da-f]*:[\da-f]*:[\da-f:.]*)(\/\d+)?$/i;

/** @type {[string, string][]} */
const ORDERS = [
  ["", "Newest first"],
  ["last_seen", "Last seen"],
  ["flows", "Most flows"],
  ["bytes", "Most bytes"],
];

/** @type {Column<v1.Activity>} */
const HOST_COLUMN = ["Host", ({ host, host_name: name }) => twoLines(hostLink(host), name)];

/** @type {Column<v1.Activity>[]} */
const ACTIVITY_COLUMNS = [
  ["Peer", otherEnd, "wrap"],
  [
    "Service",
    (activity) => twoLines(service(activity), activity.answer && labelBadge(activity.answer)),
  ],
  [
    "Flows",
    ({ flows, failed_flows: failed }) =>
      twoLines(count(flows), failed > 0 && `${percent(failed / flows)} failed`),
    "number",
  ],
  ["Bytes", (activity) => bytes(activity.bytes), "number"],
  [
    "First and last seen",
    (activity) => twoLines(minute(activity.first_seen), minute(activity.last_seen)),
  ],
];

/** @param {v1.ActivityHour[]} hours */
function totals(hours) {
  if (hours.length === 0) return undefined;
  const sum = (/** @type {"flows" | "failed_flows" | "bytes" | "bytes_up"} */ key) =>
    hours.reduce((total, hour) => total + hour[key], 0);
  return [
    figures([
      [
        "Flows",
        count(sum("flows")),
        `${percent(sum("failed_flows") / sum("flows"))} unanswered or refused`,
      ],
      ["Bytes", bytes(sum("bytes")), `${bytes(sum("bytes_up"))} of them from the client`],
      ["Hours with traffic", count(hours.length), ["since ", minute(hours[0].start)]],
    ]),
    h("div", { class: "card" }, hourly(hours)),
  ];
}

/**
 * A page of history. It is loaded when it opens and when its filter changes, and no row moves
 * in between.
 * @param {Context} context
 * @param {Route} route
 * @param {object} page
 * @param {Child} page.title
 * @param {Child} page.subtitle
 * @param {{title: string, conditions: Query}[]} page.lists The first is also drawn by the hour. The
 *     others are left out while they are empty.
 * @param {() => Promise<Child>} page.incidents
 * @returns {Page}
 */
function historyPage(context, route, { title, subtitle, lists, incidents }) {
  const filter = readFilter(route, ["port", "from", "until", "order"]);
  const [related, body] = [0, 1].map(() => h("div", { class: "stack" }));
  const alias = h("span", { class: "quiet" });
  let loads = 0;
  let loaded = false;

  /** @param {Query} conditions */
  function narrowed(conditions) {
    const edge = (/** @type {string} */ day, days = 0) =>
      day && (new Date(startOfDay(day).getTime() + days * DAY_MS).toJSON() ?? day);
    return {
      port: filter.port,
      from: edge(filter.from),
      until: edge(filter.until, 1),
      ...conditions,
    };
  }

  /**
   * @param {(typeof lists)[number]} wanted
   * @param {number} index
   */
  async function activityCard({ title: name, conditions }, index) {
    const oneHost = conditions.host && !String(conditions.host).includes("/");
    /** @type {string | undefined} */
    let warning;
    /** @type {Column<v1.Activity>} */
    const actions = [
      "Actions",
      (activity) =>
        toolbar(
          logFilterButton(activity),
          context.may.label && answerButton(activity, () => attempt(() => pager.reload())),
        ),
      "controls",
    ];
    /** @type {Pager<v1.Activity>} */
    const pager = new Pager(
      async (token) => {
        const reply = await get("activities", {
          ...narrowed(conditions),
          order: filter.order,
          page_size: 20,
          page_token: token,
        });
        warning = reply.warning;
        if (oneHost && reply.activities[0]?.host_name)
          fill(alias, ` ${reply.activities[0].host_name}`);
        return { items: reply.activities, next: reply.next_page_token };
      },
      (items) => [
        warning && callout("warn", `The latest flows are missing: ${warning}.`),
        items.length > 0
          ? table([...(oneHost ? [] : [HOST_COLUMN]), ...ACTIVITY_COLUMNS, actions], items)
          : empty(
              "Nothing in the history",
              "No such flow was seen in this time. Check the spelling, or widen the filter.",
            ),
      ],
      ["Previous", "Next"],
    );
    await pager.reload();
    return (index === 0 || pager.items.length > 0) && card(name, undefined, pager.element);
  }

  async function load() {
    const turn = ++loads;
    loaded = false;
    /** @type {Child} */
    let content;
    try {
      content = await Promise.all([
        activityHours(narrowed(lists[0].conditions)).then(totals),
        ...lists.map(activityCard),
      ]);
      fill(related, await incidents());
    } catch (error) {
      if (!hasCode(error, "invalid_argument")) throw error;
      content = callout("bad", h("span", { role: "alert" }, explain(error)));
    }
    if (turn !== loads) return;
    fill(body);
    fill(body, content);
    loaded = true;
  }

  const fields = [
    field("From", { name: "from", type: "date", value: filter.from }),
    field("To", { name: "until", type: "date", value: filter.until }),
    !("port" in lists[0].conditions) &&
      field("Server's port", {
        name: "port",
        type: "number",
        min: 0,
        max: 65535,
        value: filter.port,
        placeholder: "Any",
      }),
    choice("Order", "order", ORDERS, filter.order),
  ];
  // The next poll tries again after a failure, and reports it.
  const form = filterForm(route, filter, fields, () => load().catch(() => undefined));
  return {
    element: h("div", { class: "stack" }, heading([title, alias], subtitle), related, form, body),
    update: async () => loaded || load(),
  };
}

/** @param {v1.Incident[]} incidents */
function incidentCard(incidents) {
  return incidents.length > 0 && card("Incidents", undefined, table(INCIDENT_COLUMNS, incidents));
}

/**
 * @param {Context} context
 * @param {Route} route
 */
export function hostPage(context, route) {
  const host = route.id;
  return historyPage(context, route, {
    title: mono(host),
    subtitle: `All that ${host.includes("/") ? "the hosts of this network have" : "this host has"} done, harmless or not.`,
    lists: [
      { title: "Activities", conditions: { host } },
      { title: "Your hosts that used it", conditions: { peer: host } },
    ],
    async incidents() {
      const { items, next } = await list("incidents", "incidents", { host, page_size: 5 });
      const all = href("incidents", "", { host, state: "any", severity: "info" });
      return [incidentCard(items), next && h("a", { href: all }, "All of its incidents")];
    },
  });
}

/**
 * @param {Context} context
 * @param {Route} route
 */
export function peerPage(context, route) {
  const peer = route.id;
  const isAddress = ADDRESS.test(peer);
  /** @param {v1.Finding} finding */
  const isAbout = (finding) =>
    finding.peer === peer || `.${finding.name ?? ""}`.endsWith(`.${peer}`);
  return historyPage(context, route, {
    title: mono(peer),
    subtitle: `Which of your hosts have talked to ${isAddress ? "it" : "this name or one below it"}, and since when.`,
    lists: [{ title: "Activities", conditions: isAddress ? { peer } : { name: peer } }],
    async incidents() {
      const { items } = await list("incidents", "incidents", { page_size: 100, severity: "low" });
      return incidentCard(items.filter(({ findings }) => findings.some(isAbout)).slice(0, 10));
    },
  });
}

/**
 * What was meant by text as it is pasted from a report or a log: "hxxps://Bad[.]example:8443/x".
 * @param {string} text
 */
function searchTerm(text) {
  const plain = text
    .trim()
    .toLowerCase()
    .replace(/[[(]([.:])[\])]/g, "$1");
  if (ADDRESS.test(plain)) return plain;
  const authority = plain.replace(/^[a-z]+:\/\//, "").replace(/[/?].*/, "");
  return (
    /^\[(.*)\]/.exec(authority)?.[1] ?? authority.replace(/:\d+$/, "").replace(/^\*?\.|\.$/g, "")
  );
}

/** @param {string} address */
async function isHomeHost(address) {
  try {
    const [seen, suspect] = await Promise.all([
      list("activities", "activities", { host: address, page_size: 1 }),
      list("incidents", "incidents", { host: address, page_size: 1 }),
    ]);
    return seen.items.length + suspect.items.length > 0;
  } catch (error) {
    // The peer's page says what is wrong with the address.
    if (hasCode(error, "invalid_argument")) return false;
    throw error;
  }
}

/**
 * A number is a port. Anything else leads on to an incident, a host or a peer.
 * @param {Context} context
 * @param {Route} route
 * @returns {Page}
 */
export function searchPage(context, route) {
  const term = searchTerm(route.id);
  if (/^\d+$/.test(term)) {
    return historyPage(context, route, {
      title: `Port ${term}`,
      subtitle: [
        "Who has used a server on this port. Or did you mean ",
        incidentLink(Number(term)),
        "?",
      ],
      lists: [{ title: "Activities", conditions: { port: term } }],
      incidents: async () => undefined,
    });
  }
  const address = location.hash;
  return {
    element: h(
      "div",
      { class: "stack" },
      heading("Search", undefined),
      note(
        term
          ? `Looking for ${term}…`
          : "Give an address, a network, a name, a port, or an incident such as #12.",
      ),
    ),
    async update() {
      if (!term) return;
      const incident = /^(?:#|incident\s*#?)(\d+)$/.exec(term)?.[1];
      const place = incident
        ? "incidents"
        : ADDRESS.test(term) && (await isHomeHost(term))
          ? "hosts"
          : "peers";
      if (location.hash === address) location.replace(href(place, incident ?? term));
    },
  };
}
