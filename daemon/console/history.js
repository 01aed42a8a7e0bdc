// Flows by the hour.
import { get } from "./api.js";
import { HOUR_MS } from "./time.js";

/** @import { Query } from "./api.js" */
/** @typedef {Pick<v1.ActivityHour, "start" | "flows">} Hour */

/**
 * @param {Query} conditions
 * @returns {Promise<v1.ActivityHour[]>}
 */
export async function activityHours(conditions) {
  return (await get("activities/hours", conditions)).hours;
}

/**
 * All of the site's flows, from the earliest hour. The history is searched by host or peer, so these
 * come from the windows: each run of them is spread evenly over its time.
 * @param {number} hours how far back
 * @returns {Promise<Hour[]>}
 */
export async function siteHours(hours) {
  /** @type {v1.Timeline} */
  const { points } = await get("timeline", { hours });
  /** @type {Map<number, number>} */
  const sums = new Map();
  const earliest = Date.parse(points.at(-1)?.end ?? "") - hours * HOUR_MS;
  for (const { start, end, flows } of points) {
    const until = Date.parse(end) + 1;
    const from = Math.min(Date.parse(start), until - 1);
    const last = Math.min(until, earliest + (hours + 1) * HOUR_MS);
    for (
      let hour = Math.floor(Math.max(from, earliest) / HOUR_MS) * HOUR_MS;
      hour < last;
      hour += HOUR_MS
    ) {
      const overlap = Math.min(until, hour + HOUR_MS) - Math.max(from, hour);
      sums.set(hour, (sums.get(hour) ?? 0) + (flows * overlap) / (until - from));
    }
  }
  return [...sums]
    .sort(([a], [b]) => a - b)
    .map(([hour, flows]) => ({ start: new Date(hour).toISOString(), flows: Math.round(flows) }));
}
