// The alerts that went to the SIEM: news of incidents, and groups of flows that belong to none.
import { list, submitLabel } from "./api.js";
import { fill, h } from "./dom.js";
import { conversation, flowFacts } from "./flow_view.js";
import { count, decimal, service, signed, UNKNOWN, words } from "./format.js";
import { kindName } from "./kinds.js";
import { announce, attempt } from "./notices.js";
import { Pager } from "./pager.js";
import { addressLink, incidentLink } from "./route.js";
import { askToSuppress } from "./suppressions.js";
import { clock, second } from "./time.js";
import { severityBadge } from "./triage.js";
import {
  bar,
  button,
  card,
  empty,
  heading,
  labelBadge,
  note,
  table,
  toolbar,
  twoLines,
} from "./widgets.js";

/** @import { Context, Page } from "./shell.js" */

// The daemon stops counting an alert's hosts and ports here.
const MOST_COUNTED = 256;

/**
 * @param {number} distinct
 * @param {string} plural
 */
function many(distinct, plural) {
  return distinct > 1 && `${distinct}${distinct >= MOST_COUNTED ? "+" : ""} ${plural}`;
}

/** @param {v1.Alert} alert */
function source({ flow, grouping, flows, incident }) {
  if (!flow.src_ip) return UNKNOWN;
  return grouping === "source" || flows === 1 || incident?.finding.peer
    ? addressLink(flow.src_ip)
    : "Many hosts";
}

/** @param {v1.Alert} alert */
function about({ incident, verdict }) {
  if (!incident) return twoLines(kindName("model"), `Score ${decimal(verdict?.score)}`);
  return twoLines(
    [incidentLink(incident.id), " ", severityBadge(incident)],
    kindName(incident.finding.kind),
  );
}

/** @param {v1.Alert} alert */
function detail({ flow, verdict, features, flows, start, incident }) {
  const heaviest = Math.max(...features.map(({ weight }) => weight));
  return h(
    "div",
    { class: "halves" },
    h(
      "div",
      { class: "stack tight" },
      h(
        "h3",
        {},
        incident
          ? incident.finding.summary
          : flows > 1
            ? [`The highest-scoring of ${count(flows)} flows since `, second(start)]
            : "The flow",
      ),
      conversation(flow),
      flowFacts(flow, verdict?.flow_id),
    ),
    verdict &&
      (!incident || features.length > 0) &&
      h(
        "div",
        { class: "stack tight" },
        h("h3", {}, `Why model ${verdict.model_version} alerted`),
        features.map(({ name, number, text, weight }) =>
          bar(`${name} = ${text ?? decimal(number)}`, weight / heaviest, signed(weight)),
        ),
        features.length === 0 && note("No one feature stands out."),
      ),
  );
}

/**
 * @param {Context} context
 * @returns {Page}
 */
export function alertsPage(context) {
  /** @type {number | undefined} */
  let expanded;

  /**
   * @param {v1.Alert} alert
   * @param {v1.Answer} label
   */
  function labelButton(alert, label) {
    async function give() {
      await submitLabel(alert.verdict?.flow_id ?? "", label);
      alert.label = label;
      alerts.draw();
      announce(`Labelled ${alert.flows > 1 ? "its highest-scoring flow" : "the flow"} ${label}.`);
    }
    return button(words(label), () => attempt(give), {
      class: `small ${label}`,
      "aria-label": `Label alert ${alert.id} ${label}`,
      "aria-pressed": String(alert.label === label),
    });
  }

  /** @param {v1.Alert} alert */
  function controls(alert) {
    if (!context.may.label) return labelBadge(alert.label);
    const suppress = () => askToSuppress(alert).then(context.refresh);
    return toolbar(
      // An incident is judged as a whole, on its own page.
      !alert.incident && [labelButton(alert, "benign"), labelButton(alert, "attack")],
      alert.flow.src_ip &&
        button("Suppress", suppress, {
          class: "small",
          "aria-label": `Suppress alerts like ${alert.id}`,
        }),
    );
  }

  /** @param {v1.Alert} alert */
  function opener({ id, end }) {
    function toggle() {
      expanded = expanded === id ? undefined : id;
      alerts.draw();
    }
    return button(second(end), toggle, {
      class: "opener",
      "aria-expanded": String(expanded === id),
      "aria-label": `${clock(end)}, alert ${id}`,
    });
  }

  /** @type {Pager<v1.Alert>} */
  const alerts = new Pager(
    (token) => list("alerts", "alerts", { page_size: 15, page_token: token }),
    (items) =>
      items.length === 0
        ? empty(
            "No alerts",
            "One appears here when an incident opens, gains a finding or grows more severe.",
          )
        : table(
            [
              [
                "Last seen",
                (alert) => twoLines(opener(alert), alert.sensor && `by ${alert.sensor}`),
              ],
              ["About", about],
              ["Source", source],
              [
                "Destination",
                (alert) =>
                  many(alert.dest_hosts, "hosts") ||
                  (alert.flow.dest_ip ? addressLink(alert.flow.dest_ip) : UNKNOWN),
              ],
              ["Service", (alert) => many(alert.dest_ports, "ports") || service(alert.flow)],
              ["Flows", ({ flows }) => count(flows), "number"],
              ["Actions", controls, "controls"],
            ],
            items,
            { detail: (alert) => alert.id === expanded && detail(alert) },
          ),
  );
  const news = h("div", { class: "news" });

  async function showNewest() {
    await alerts.restart();
    fill(news);
  }

  // Rows never move by themselves, or a click could label another alert than was meant.
  async function lookForNews() {
    if (alerts.items.length === 0) return showNewest();
    const { items } = await list("alerts", "alerts", { page_size: 1 });
    const behind = alerts.onFirstPage && items[0]?.id !== alerts.items[0]?.id;
    fill(
      news,
      behind && button("Show new alerts", () => attempt(showNewest), { class: "small primary" }),
    );
  }

  return {
    element: h(
      "div",
      { class: "stack" },
      heading(
        "Alerts",
        "The lines that went to your SIEM, from the newest. To work on a host, open its incident.",
      ),
      card("Recent alerts", news, alerts.element),
    ),
    update: lookForNews,
  };
}
