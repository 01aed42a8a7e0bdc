// What else the two hosts of a flow have been doing.
import { list } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes, service } from "./format.js";
import { explain } from "./notices.js";
import { Pager } from "./pager.js";
import { addressLink } from "./route.js";
import { second } from "./time.js";
import { button, callout, card, labelBadge, note, quiet, table } from "./widgets.js";

const PAGE_SIZE = 8;

/** @typedef {"src_ip" | "dest_ip"} Side */
/** @typedef {Omit<v1.FlowEntry, "verdict">} Neighbour */

/**
 * The verdicts are dropped as they arrive. Flows of one host are alike, so theirs would give away
 * the verdict on the flow that is being judged.
 * @param {string} host
 * @param {string} flowId
 * @param {string} token
 */
async function neighbours(host, flowId, token) {
  const { items, next } = await list("flows", "flows", {
    host,
    page_size: PAGE_SIZE,
    page_token: token,
  });
  const others = items.filter(({ verdict }) => verdict.flow_id !== flowId);
  return { items: others.map(({ flow, label, author }) => ({ flow, label, author })), next };
}

/**
 * @param {string} host
 * @param {Neighbour[]} entries
 */
function neighbourTable(host, entries) {
  if (entries.length === 0) return note("No other flow of this host is in these windows.");
  return table(
    [
      ["Began", ({ flow }) => second(flow.start)],
      [
        "Peer",
        ({ flow }) =>
          h(
            "span",
            {},
            flow.src_ip === host
              ? [quiet("to "), flow.dest_ip && addressLink(flow.dest_ip)]
              : [quiet("from "), flow.src_ip && addressLink(flow.src_ip)],
          ),
      ],
      ["Service", ({ flow }) => service(flow)],
      ["Sent", ({ flow }) => bytes(flow.bytes_fwd), "number"],
      ["Received", ({ flow }) => bytes(flow.bytes_bwd), "number"],
      [
        "Label",
        ({ label, author }) =>
          label !== "unspecified" && h("span", {}, labelBadge(label), " ", quiet(author)),
        "wrap",
      ],
    ],
    entries,
  );
}

export function hostFlows() {
  const sides = h("div", { class: "segments", role: "group", "aria-label": "Host" });
  const body = h("div");
  const element = card("The host's other recent flows", sides, body);
  element.hidden = true;
  /** @type {Side} */
  let side = "src_ip";
  /** @type {v1.LabelRequest | undefined} */
  let shown;

  /** @param {v1.LabelRequest | undefined} request */
  function show(request) {
    shown = request;
    element.hidden = !request?.flow.src_ip || !request.flow.dest_ip;
    const host = request?.flow[side];
    if (!request || !host) return;
    /** @type {(name: string, which: Side) => HTMLElement} */
    const tab = (name, which) =>
      button(
        name,
        () => {
          side = which;
          show(shown);
        },
        { "aria-pressed": String(side === which) },
      );
    fill(sides, tab("Source", "src_ip"), tab("Destination", "dest_ip"));

    const pager = new Pager(
      (token) => neighbours(host, request.flow_id, token),
      (entries) => neighbourTable(host, entries),
    );
    fill(pager.element, note(`Looking for ${host}…`));
    body.replaceChildren(pager.element);
    pager
      .reload()
      .catch((error) => fill(pager.element, callout("bad", h("span", {}, explain(error)))));
  }

  return { element, show };
}
