// One flow, as a person needs to see it. Nothing here knows of a verdict.
import { h } from "./dom.js";
import { bytes, counted, decimal, duration, hasPorts, service, UNKNOWN } from "./format.js";
import { announce } from "./notices.js";
import { addressLink } from "./route.js";
import { second } from "./time.js";
import { button, facts, mono, quiet } from "./widgets.js";

/**
 * @param {string} name
 * @param {string | undefined} text
 */
export function copyable(name, text) {
  if (!text) return undefined;
  const value = mono(text);
  async function copy() {
    try {
      await navigator.clipboard.writeText(value.textContent);
      announce(`Copied the ${name}.`);
    } catch {
      getSelection()?.selectAllChildren(value);
      announce(`The browser allows no copying, so the ${name} is selected instead.`);
    }
  }
  return h(
    "span",
    { class: "copyable" },
    value,
    button("Copy", copy, { class: "small", "aria-label": `Copy the ${name}` }),
  );
}

/**
 * @param {string} side
 * @param {string | undefined} address
 * @param {number | false | undefined} port
 */
function endpoint(side, address, port) {
  return h(
    "div",
    { class: "endpoint" },
    quiet(side),
    h("strong", {}, address ? addressLink(address) : UNKNOWN),
    typeof port === "number" && quiet(`port ${port}`),
  );
}

/**
 * @param {"out" | "back"} direction
 * @param {number | undefined} size
 * @param {number | undefined} packets
 */
function leg(direction, size, packets) {
  const name = direction === "out" ? "Sent" : "Received";
  const figures =
    packets === 0
      ? quiet("No reply")
      : [
          quiet(`${name} `),
          h("b", {}, bytes(size)),
          packets !== undefined && quiet(` in ${counted(packets, "packet")}`),
        ];
  return h("div", { class: `leg ${direction}` }, figures);
}

/**
 * Who talked to whom, and how much went each way.
 * @param {v1.Flow} flow
 */
export function conversation(flow) {
  if (!flow.src_ip && !flow.dest_ip) return undefined;
  return h(
    "div",
    { class: "conversation" },
    endpoint("Source", flow.src_ip, hasPorts(flow) && flow.src_port),
    h(
      "div",
      { class: "legs" },
      leg("out", flow.bytes_fwd, flow.packets_fwd),
      leg("back", flow.bytes_bwd, flow.packets_bwd),
    ),
    endpoint("Destination", flow.dest_ip, hasPorts(flow) && flow.dest_port),
  );
}

/**
 * @param {v1.Flow} flow
 * @param {string | undefined} flowId
 */
export function flowFacts(flow, flowId) {
  const { start, end } = flow;
  return [
    facts([
      ["Service", service(flow) !== UNKNOWN && service(flow)],
      ["Began", start && second(start)],
      ["Lasted", start && end && duration((Date.parse(end) - Date.parse(start)) / 1000)],
    ]),
    facts([
      ["Community ID", copyable("Community ID", flow.community_id)],
      ["Flow id", flowId && mono(flowId)],
      ["Id in the input", flow.source_id && mono(flow.source_id)],
    ]),
  ];
}

/**
 * @param {v1.Flow} flow
 * @param {v1.FeatureSchema | undefined} schema
 */
export function featureList(flow, schema) {
  const values = [...flow.texts, ...flow.numbers.map(decimal)];
  const names = [...(schema?.texts ?? []), ...(schema?.numbers ?? [])];
  // A flow that was drawn under another feature set would get the wrong names.
  if (names.length !== values.length) return undefined;
  return h(
    "dl",
    { class: "features" },
    names.map((name, i) => h("div", {}, h("dt", {}, name), h("dd", {}, values[i]))),
  );
}
