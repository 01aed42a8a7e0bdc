// Lists of indicators: what each has found, and ending one.
import { list, post } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { Pager } from "./pager.js";
import { href } from "./route.js";
import { minute } from "./time.js";
import { badge, button, note, prose, table, twoLines } from "./widgets.js";

/** @import { Context } from "./shell.js" */

/** @param {v1.IndicatorList} indicators */
function size({ addresses, networks, domains }) {
  return Object.entries({ address: addresses, network: networks, domain: domains })
    .filter(([, many]) => many > 0)
    .map(([noun, many]) => counted(many, noun))
    .join(", ");
}

/** @param {v1.IndicatorList} indicators */
function found({ matches }) {
  if (!matches?.findings) return "Nothing";
  const { findings, incidents, confirmed, dismissed, incident_ids: ids } = matches;
  return twoLines(
    [
      `${counted(findings, "finding")} `,
      ids.map((id) => [h("a", { href: href("incidents", id) }, `#${id}`), " "]),
    ],
    incidents > 0 &&
      `Of ${counted(incidents, "incident")}, ${count(confirmed)} confirmed and ${count(dismissed)} dismissed`,
  );
}

/** @param {Context} context */
export function indicatorList(context) {
  /** @param {v1.IndicatorList} indicators */
  async function end({ id, source }) {
    await ask({
      title: `End list ${id}`,
      explanation: `Traffic is no longer matched against ${source}. Its findings stay. To undo this, import it again.`,
      verb: "End the list",
      grave: true,
      async submit() {
        await post(`indicators/${id}/end`, {});
        return `List ${id} has ended.`;
      },
    });
    await context.refresh();
  }

  /** @param {v1.IndicatorList} indicators */
  function control(indicators) {
    if (!indicators.in_force) return badge("Ended");
    return (
      context.may.label &&
      button("End", () => end(indicators), {
        class: "small",
        "aria-label": `End list ${indicators.id}`,
      })
    );
  }

  return new Pager(
    (token) => list("indicators", "lists", { page_size: 10, page_token: token }),
    (lists) =>
      lists.length === 0
        ? note(prose("None yet. `driftgate indicators import FILE` adds a list of bad peers."))
        : table(
            [
              ["List", (one) => twoLines(one.source, size(one)), "wrap"],
              ["Found", found, "wrap"],
              ["Imported by", (one) => twoLines(one.author, minute(one.import_time)), "wrap"],
              ["Until", (one) => minute(one.expire_time)],
              ["Actions", control, "controls"],
            ],
            lists,
          ),
  );
}
