// Times, in the reader's zone or, if they ask, in UTC as the daemon's logs and alerts have them.
import { h } from "./dom.js";
import { UNKNOWN } from "./format.js";

const KEY = "driftgate.utc";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((n) => n * MINUTE_MS);

export function showsUtc() {
  return localStorage.getItem(KEY) !== null;
}

export function toggleUtc() {
  if (showsUtc()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, "");
}

/** "Europe/Berlin". */
export function zoneName() {
  return showsUtc() ? "UTC" : new Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/**
 * How far the zone shown is ahead of UTC at that time, in milliseconds.
 * @param {number} time
 */
export function zoneOffset(time) {
  return showsUtc() ? 0 : -new Date(time).getTimezoneOffset() * MINUTE_MS;
}

/**
 * "2026-01-05 09:12:03", in the zone shown.
 * @param {v1.Time | number} time
 */
export function clock(time) {
  const at = new Date(time).getTime();
  return utcClock(at + zoneOffset(at));
}

/** @param {v1.Time | number} time */
function utcClock(time) {
  return new Date(time).toISOString().slice(0, 19).replace("T", " ");
}

/**
 * When a day begins in the zone shown.
 * @param {string} day such as "2026-01-05"
 */
export function startOfDay(day) {
  return new Date(`${day}T00:00${showsUtc() ? "Z" : ""}`);
}

/**
 * @param {v1.Time | undefined} time
 * @param {number} length of the text
 */
function stamp(time, length) {
  if (!time) return UNKNOWN;
  return h(
    "time",
    { datetime: time, title: `${utcClock(time)} UTC` },
    clock(time).slice(0, length),
  );
}

/** @param {v1.Time | undefined} time */
export function second(time) {
  return stamp(time, 19);
}

/** @param {v1.Time | undefined} time */
export function minute(time) {
  return stamp(time, 16);
}

/**
 * Round times of the zone shown, which Chart.js finds only with a date library. A midnight is named
 * by its day.
 * @param {number} first
 * @param {number} last
 * @param {number} most
 */
export function timeTicks(first, last, most) {
  const least = (last - first) / most;
  const step = TICK_STEPS.find((span) => span >= least) ?? DAY_MS * Math.ceil(least / DAY_MS);
  /** @type {[number, string][]} */
  const ticks = [];
  const end = last + zoneOffset(last);
  for (
    let local = Math.ceil((first + zoneOffset(first)) / step) * step;
    local <= end;
    local += step
  ) {
    const place = local - zoneOffset(local - zoneOffset(local));
    ticks.push([
      place,
      local % DAY_MS === 0 ? clock(place).slice(5, 10) : clock(place).slice(11, 16),
    ]);
  }
  return ticks;
}
