// A fleet's sensors: what each serves, how it fares, and when it was last heard from.
import { getStatus } from "./api.js";
import { fill, h } from "./dom.js";
import { count, counted, decimal, duration, UNKNOWN } from "./format.js";
import { second } from "./time.js";
import { badge, callout, card, empty, heading, prose, table, twoLines } from "./widgets.js";

/** @import { Page } from "./shell.js" */

/** @param {v1.SensorStatus} sensor */
function troubles({ report, received }) {
  return [
    report?.refusal && `It refused ${report.refusal}.`,
    report?.problem,
    received?.refusal && `A message of its was refused: ${received.refusal}.`,
  ].flatMap((text) => text || []);
}

/** @param {v1.SensorStatus} sensor */
function needsAttention(sensor) {
  return !sensor.in_contact || troubles(sensor).length > 0;
}

/** @param {v1.SensorStatus} sensor */
function state(sensor) {
  if (!sensor.in_contact) return badge("Silent", "bad");
  if (needsAttention(sensor)) return badge("In trouble", "warn");
  return sensor.drift?.alarm ? badge("Drifting", "busy") : badge("Running", "good");
}

/** @param {v1.SensorStatus[]} sensors */
function sensorTable(sensors) {
  /** @type {(value: number | undefined, format: (value: number) => string) => string} */
  const shown = (value, format) => (value === undefined ? UNKNOWN : format(value));
  // A silent sensor's last rate and lag say nothing of the present.
  const live = (/** @type {v1.SensorStatus} */ sensor) =>
    sensor.in_contact ? sensor.report : undefined;
  return table(
    [
      ["Sensor", ({ name, canary }) => twoLines(name, canary && "Canary")],
      ["State", state],
      ["Model", ({ report }) => shown(report?.model_version || undefined, String), "number"],
      ["Flows a second", (sensor) => shown(live(sensor)?.flows_per_second, decimal), "number"],
      ["Lag", (sensor) => shown(live(sensor)?.lag_seconds, duration), "number"],
      ["Windows spooled", ({ report }) => shown(report?.spool?.windows, count), "number"],
      ["Windows lost", ({ report }) => shown(report?.spool?.lost_windows, count), "number"],
      ["Last contact", ({ last_contact_time: time }) => (time ? second(time) : UNKNOWN)],
    ],
    sensors.toSorted((a, b) => Number(needsAttention(b)) - Number(needsAttention(a))),
    {
      detail: (sensor) =>
        troubles(sensor).length > 0 &&
        h(
          "div",
          { class: "stack tight" },
          troubles(sensor).map((text) => callout("warn", h("span", {}, prose(text)))),
        ),
    },
  );
}

/** @param {v1.FleetStatus} fleet */
export function rolloutNotice({ rollout }) {
  if (!rollout) return undefined;
  const text =
    `Only the canaries get model ${rollout.version}; the rest keep model ` +
    `${rollout.previous_version}. Waiting for ${rollout.waiting_for}.`;
  return callout("busy", h("span", {}, prose(text)));
}

/**
 * For the health page.
 * @param {v1.FleetStatus} fleet
 */
export function fleetSummary(fleet) {
  const { sensors = 0, in_trouble: troubled = 0, flows_per_second: rate = 0 } = fleet.totals ?? {};
  const summary = twoLines(
    h("a", { href: "#/sensors" }, counted(sensors, "sensor")),
    `${decimal(rate)} flows a second`,
  );
  const health = troubled > 0 ? badge(`${count(troubled)} in trouble`, "warn") : undefined;
  return h("ul", { class: "rows" }, h("li", {}, summary, health));
}

/** @returns {Page} */
export function sensorsPage() {
  const body = h("div", { class: "stack" });
  return {
    element: h(
      "div",
      { class: "stack" },
      heading("Sensors", "Each scores its own flows, and reports every two seconds."),
      body,
    ),
    async update() {
      const { fleet } = await getStatus({ all_sensors: true });
      fill(
        body,
        fleet?.problem && callout("warn", h("span", {}, prose(`NATS: ${fleet.problem}`))),
        fleet && rolloutNotice(fleet),
        card(
          fleet ? `The fleet “${fleet.name}”` : "No fleet",
          undefined,
          fleet?.sensors.length
            ? sensorTable(fleet.sensors)
            : empty("No sensor", "A fleet's sensors are listed here once they are in contact."),
        ),
      );
    },
  };
}
