// Whether traffic is arriving and is being judged, in plain words, and what to do if it is not.
import { h } from "./dom.js";
import { counted, decimal, percent } from "./format.js";
import { href } from "./route.js";
import { minute } from "./time.js";
import { callout, note, prose } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Tone } from "./widgets.js" */

// Beyond this share of flows with neither end at home, the home networks are probably wrong.
const MOST_IN_TRANSIT = 0.5;

/**
 * @param {v1.DaemonStatus} status
 * @returns {{tone: Tone, title: string, detail: Child, unfed?: boolean}}
 */
export function trafficHealth({ sources, fleet, detection, flows, store_error: storeError }) {
  const below = "Until this is mended, intrusions can be missed.";
  if (storeError) return { tone: "bad", title: "Nothing is being saved", detail: below };
  if (sources.some(({ state }) => state === "failing" || state === "refused"))
    return { tone: "bad", title: "A source is failing", detail: below };

  const reports = fleet?.sensors.flatMap(({ in_contact: live, report }) => (live && report) || []);
  const feeds = sources.length > 0 ? sources : (reports ?? []);
  if (flows === 0 && feeds.every((feed) => feed.flows === 0))
    return {
      tone: "warn",
      title: "No traffic yet",
      detail: "No flow has arrived, so nothing has been judged.",
      unfed: true,
    };

  const transit = detection?.transit_flows ?? 0;
  const atHome = detection
    ? detection.inbound_flows + detection.outbound_flows + detection.internal_flows
    : 0;
  if (transit > MOST_IN_TRANSIT * (transit + atHome))
    return {
      tone: "warn",
      title: "Most traffic is not judged",
      detail: prose(
        `${percent(transit / (transit + atHome))} of flows have neither end in your networks. Add your address ranges to the setting \`network.home\`.`,
      ),
    };

  const rate =
    fleet?.totals?.flows_per_second ?? feeds.reduce((sum, feed) => sum + feed.flows_per_second, 0);
  if (rate > 0 || sources.some(({ state, flows: given }) => state === "running" && given > 0))
    return {
      tone: "good",
      title: "Traffic is being judged",
      detail: `${decimal(rate)} flows a second arrived over the last minute.`,
    };
  const last = sources
    .flatMap(({ last_flow_time: time }) => time ?? [])
    .sort()
    .at(-1);
  return {
    tone: "warn",
    title: "No traffic is arriving",
    detail: [
      last
        ? ["The last flow came at ", minute(last), "."]
        : fleet
          ? "No sensor has reported a flow in the last minute."
          : "No flow has come since the daemon started.",
      " Check whatever sends or writes them: until then, no new incident can appear.",
    ],
  };
}

/** @param {v1.DaemonStatus["problems"][number]} problem */
export function problemText({ message, advice }) {
  return h("span", {}, h("b", {}, prose(message)), " ", prose(advice));
}

/**
 * For a page on which silence could be taken for good news.
 * @param {v1.DaemonStatus} status
 */
export function trafficNotice(status) {
  const { tone, title, detail, unfed } = trafficHealth(status);
  const [gravest, ...others] = status.problems;
  if (gravest) {
    const more = others.length > 0 ? `See ${counted(others.length, "more problem")}` : "See Health";
    return callout("warn", problemText(gravest), h("a", { href: href("health") }, more));
  }
  if (tone === "good" || unfed) return undefined;
  return callout(
    tone,
    h("span", {}, h("b", {}, `${title}. `), detail),
    h("a", { href: href("health") }, "See Health"),
  );
}

export function gettingStarted() {
  /** @type {[string, string][]} */
  const ways = [
    ["Follow Zeek's or Suricata's logs", 'follow.paths = ["/opt/zeek/logs/current"]'],
    ["Listen on a mirror port", 'capture.interfaces = ["eth1"]'],
    ["Collect NetFlow or IPFIX", 'netflow.listen = "0.0.0.0:2055"'],
  ];
  return h(
    "div",
    { class: "stack tight first-steps" },
    h("h2", {}, "No traffic has arrived yet"),
    note(
      prose(
        "Run `sudo driftgate init` on the daemon's machine, or put one of these in its settings and restart it. It needs no model and no labels.",
      ),
    ),
    ways.map(([what, how]) => h("p", {}, what, h("code", {}, how))),
    h(
      "p",
      {},
      "Or send it a capture or a log that you have",
      h("code", {}, "driftgate send conn.log"),
    ),
  );
}
