// The commands and filters that find a finding's or an activity's flows in the site's own logs.
import { tell } from "./dialog.js";
import { h } from "./dom.js";
import { copyable } from "./flow_view.js";
import { button, note } from "./widgets.js";

/**
 * @typedef {object} Subject
 * @property {string} host
 * @property {string} [peer]
 * @property {number} [port]
 * @property {number} [proto]
 * @property {string} [name]
 * @property {v1.Time} first_seen
 * @property {v1.Time} last_seen
 */

// Whoever sends traffic chooses its names, and these lines are pasted into shells.
const SAFE_NAME = /^\w[\w.-]*$/;
// A log stamps a flow with its first packet, which another meter may see a little apart.
const SLACK_SECONDS = 60;

/** @type {Record<number, string | undefined>} */
const TRANSPORTS = { 6: "tcp", 17: "udp" };

/**
 * Each matches either direction, since programs differ on which end is the client.
 * @param {Subject} subject
 * @returns {[tool: string, filter: string][]}
 */
export function logFilters({ host, peer, port, proto, name, first_seen: first, last_seen: last }) {
  const addresses = peer ? [host, peer] : [host];
  const transport = TRANSPORTS[proto ?? 0];
  const ports = port !== undefined && (transport || proto === undefined) ? [port] : [];
  const from = Math.floor(Date.parse(first) / 1000) - SLACK_SECONDS;
  const until = Math.ceil(Date.parse(last) / 1000) + SLACK_SECONDS;

  /** @type {(one: string, other: string, or: string, value: string | number) => string} */
  const either = (one, other, or, value) => {
    const literal = JSON.stringify(value);
    return `(${one} == ${literal} ${or} ${other} == ${literal})`;
  };
  /** @type {(fields: string[], or: string, spelt: string | undefined) => string[]} */
  const tests = ([src, dest, srcPort, destPort, protocol], or, spelt) => [
    ...addresses.map((address) => either(src, dest, or, address)),
    ...ports.map((number) => either(srcPort, destPort, or, number)),
    ...(spelt ? [`${protocol} == "${spelt}"`] : []),
  ];

  const columns = [
    ...tests(["$3", "$5", "$4", "$6", "$7"], "||", transport),
    `$1 >= ${from}`,
    `$1 <= ${until}`,
  ];
  const zeekKeys = ["orig_h", "resp_h", "orig_p", "resp_p"].map((key) => `."id.${key}"`);
  const zeek = tests([...zeekKeys, ".proto"], "or", transport);
  // Suricata writes IPv6 addresses in full.
  const eve = tests(
    [".src_ip", ".dest_ip", ".src_port", ".dest_port", ".proto"],
    "or",
    transport?.toUpperCase(),
  ).map((test) => test.replace(/"([\da-f]*:[\da-f:]*)"/g, (_, address) => `"${inFull(address)}"`));
  const pcap = [
    ...addresses.map((address) => `host ${address}`),
    transport,
    ...ports.map((number) => `port ${number}`),
  ];
  const display = [
    ...addresses.map((address) => `${address.includes(":") ? "ipv6" : "ip"}.addr == ${address}`),
    ports.length > 0 && !transport
      ? either("tcp.port", "udp.port", "||", ports[0])
      : ports.length > 0
        ? `${transport}.port == ${port}`
        : transport,
  ];

  /** @type {[string, string][]} */
  const filters = [
    ["Zeek", `zcat -f conn.*log* | awk -F'\\t' '${columns.join(" && ")}'`],
    ["Zeek, as JSON", `zcat -f conn.*log* | jq -c 'select(${zeek.join(" and ")})'`],
    ["Suricata", `jq -c 'select(${eve.join(" and ")})' eve.json`],
    ["tcpdump", `tcpdump -nr capture.pcap '${pcap.filter(Boolean).join(" and ")}'`],
    ["Wireshark", display.filter(Boolean).join(" && ")],
  ];
  if (name && SAFE_NAME.test(name))
    filters.push(["By name", `zgrep -sihF ${name} dns.*log* ssl.*log* http.*log* eve.json`]);
  return filters;
}

/**
 * "fd00::1" as "fd00:0000:0000:0000:0000:0000:0000:0001".
 * @param {string} address
 */
function inFull(address) {
  const [head, tail = []] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill(""), ...tail];
  return groups.map((group) => group.padStart(4, "0")).join(":");
}

/** @param {Subject} subject */
export function logFilterButton(subject) {
  const show = () =>
    tell("Find these flows in your logs", [
      note(
        "Run one in the folder of your logs. Only the first is limited to the time of these flows.",
        subject.name && subject.peer && " A name may have had other addresses than this one.",
      ),
      logFilters(subject).map(([tool, filter]) =>
        h("div", { class: "filter" }, h("h3", {}, tool), copyable(`filter for ${tool}`, filter)),
      ),
    ]);
  return button("Find in your logs", show, { class: "small" });
}
