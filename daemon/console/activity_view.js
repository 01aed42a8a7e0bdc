// Activities, as a person needs to see them. Nothing here knows of a verdict.
import { h } from "./dom.js";
import { bytes, count, duration, service, UNKNOWN } from "./format.js";
import { logFilterButton } from "./log_filter.js";
import { hourly, rarity, rhythm, shares } from "./pictures.js";
import { hostLink, peerLink } from "./route.js";
import { minute } from "./time.js";
import { facts, quiet, twoLines } from "./widgets.js";

/** @import { Hour } from "./history.js" */

/** @param {v1.Activity} activity */
function peerAddress({ peer, direction }) {
  return peer && (direction === "internal" ? hostLink(peer) : peerLink(peer));
}

/**
 * "to example.com", with its address below.
 * @param {v1.Activity} activity
 */
export function otherEnd(activity) {
  const { name, direction } = activity;
  const way = quiet(direction === "inbound" ? "from " : "to ");
  const address = peerAddress(activity);
  const below = [name && address, activity.peer_owner && ` ${activity.peer_owner}`];
  return twoLines(
    [way, name ? peerLink(name) : address || "many addresses"],
    below.some(Boolean) && below,
  );
}

/**
 * @param {v1.Activity} activity
 * @param {Hour[]} hours
 */
export function activityView(activity, hours) {
  const { host, name, flows, failed_flows: failed, bytes: size, bytes_up: up } = activity;
  const seconds = (Date.parse(activity.last_seen) - Date.parse(activity.first_seen)) / 1000;
  const inAll = hours.reduce((sum, hour) => sum + hour.flows, 0);
  const address = peerAddress(activity);
  const ends = [hostLink(host), name ? peerLink(name) : address || "many addresses"];
  const [client, server] = activity.direction === "inbound" ? ends.toReversed() : ends;
  return [
    h(
      "div",
      { class: "caption" },
      h("h2", { class: "parties" }, client, quiet(" to "), server),
      logFilterButton(activity),
    ),
    activity.summary && h("p", { class: "lead" }, activity.summary),
    h(
      "div",
      { class: "pictures" },
      rhythm(activity.gaps),
      rarity(activity.other_hosts, "service"),
      shares("Sizes", [
        ["from the client", up, bytes(up)],
        ["from the server", size - up, bytes(size - up)],
      ]),
    ),
    hours.length > 1 && hourly(hours),
    h(
      "div",
      { class: "halves" },
      facts([
        ["Service", service(activity) !== UNKNOWN && service(activity)],
        ["Host", activity.host_name],
        ["Address", name && address],
        ["Peer's owner", activity.peer_owner],
      ]),
      facts([
        [
          "Flows",
          [
            count(flows),
            failed > 0 && `, of which ${count(failed)} unanswered or refused`,
            inAll > flows && `; ${count(inAll)} in the whole history`,
          ],
        ],
        ["Since", [minute(activity.first_seen), seconds >= 1 && `, for ${duration(seconds)}`]],
      ]),
    ),
  ];
}
