// The frame around the pages: it picks one by the address, and keeps it up to date.
import { alertsPage } from "./alerts_page.js";
import { get, getStatus, hasCode } from "./api.js";
import { decisionsPage } from "./decisions_page.js";
import { fill, h } from "./dom.js";
import { count, words } from "./format.js";
import { healthPage } from "./health_page.js";
import { hostPage, peerPage, searchPage } from "./history_pages.js";
import { incidentPage } from "./incident_page.js";
import { incidentsPage } from "./incidents_page.js";
import { handleKey } from "./keys.js";
import { modelsPage } from "./models_page.js";
import { explain } from "./notices.js";
import { isBaseline } from "./outcome.js";
import { proposalsPage } from "./proposals_page.js";
import { questionsPage } from "./questions_page.js";
import { currentRoute, href } from "./route.js";
import { sensorsPage } from "./sensors_page.js";
import { rightsOf } from "./session.js";
import { brand } from "./sign_in.js";
import { disagreementsOf } from "./teamwork.js";
import { second, showsUtc, toggleUtc, zoneName } from "./time.js";
import { trafficHealth } from "./traffic.js";
import { forgetUndo } from "./triage.js";
import { button, callout, quiet, twoLines } from "./widgets.js";

/** @import { Keys } from "./keys.js" */
/** @import { Route } from "./route.js" */

/**
 * @typedef {object} Context
 * @property {string} me the token's name
 * @property {{label: boolean, operate: boolean}} may
 * @property {() => Promise<void>} refresh polls at once, and never fails
 */

/**
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(status: v1.DaemonStatus, teamwork?: v1.Teamwork) => Promise<unknown>} update is
 *     called at each poll. Calls never overlap.
 * @property {Keys} [keys]
 * @property {() => string | undefined} [question] the flow id of the one on the screen
 * @property {() => void} [leave]
 */

/**
 * @typedef {object} Place
 * @property {string} name in the address
 * @property {string} [menu] its entry, if it has one
 * @property {(context: Context, route: Route) => Page} open
 * @property {boolean} [stays] whether it follows the address by itself, instead of opening anew
 */

const POLL_MS = 3000;

/** @type {Place[]} */
const PLACES = [
  {
    name: "incidents",
    menu: "Incidents",
    open: (context, route) => (route.id ? incidentPage : incidentsPage)(context, route),
  },
  { name: "questions", menu: "Questions", open: questionsPage },
  { name: "decisions", menu: "Decisions", open: decisionsPage },
  { name: "alerts", menu: "Alerts", open: alertsPage },
  { name: "health", menu: "Health", open: healthPage },
  { name: "proposals", menu: "Model changes", open: proposalsPage, stays: true },
  { name: "models", menu: "Models", open: modelsPage },
  { name: "sensors", menu: "Sensors", open: sensorsPage },
  { name: "hosts", open: hostPage },
  { name: "peers", open: peerPage },
  { name: "search", open: searchPage },
];

/**
 * A fleet's sensor has nothing to show but itself.
 * @param {v1.DaemonStatus | undefined} status
 */
function menuOf(status) {
  return PLACES.filter(
    ({ name, menu }) => menu && (name === "sensors" ? status?.fleet : status?.role !== "sensor"),
  );
}

function searchForm() {
  const input = h("input", {
    type: "search",
    name: "search",
    placeholder: "Address or name",
    "aria-label": "Search for an address, a network, a name, a port or an incident",
    autocomplete: "off",
    spellcheck: "false",
  });
  const form = h("form", { class: "search", role: "search" }, input);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (input.value.trim()) location.hash = href("search", input.value.trim());
    input.value = "";
  });
  return form;
}

export class Shell {
  #search = searchForm();
  #links = h("nav", { "aria-label": "Pages" });
  #serving = h("div", { class: "serving" });
  #zone = h("div", { class: "zone" });
  #trouble = h("div", { role: "alert" });
  #main = h("main", { tabindex: -1 });
  #context;
  #refused;
  /** @type {{place: Place, page: Page} | undefined} */
  #shown;
  /** @type {v1.DaemonStatus | undefined} */
  #status;
  /** @type {v1.Teamwork | undefined} */
  #teamwork;
  /** @type {v1.Time | undefined} */
  #updated;
  #polls = Promise.resolve();
  #timer = 0;

  /**
   * @param {v1.Caller} caller
   * @param {{signedOut: () => void, refused: () => void}} on
   */
  constructor(caller, { signedOut, refused }) {
    this.#context = { me: caller.name, may: rightsOf(caller), refresh: () => this.refresh() };
    this.#refused = refused;
    const account = h(
      "div",
      { class: "account" },
      twoLines(caller.name, words(caller.role)),
      button("Sign out", signedOut, { class: "small" }),
    );
    const rail = [brand(), this.#search, this.#links, this.#serving, this.#zone, account];
    this.element = h(
      "div",
      { class: "shell" },
      h("header", { class: "rail" }, rail),
      h("div", { class: "sheet" }, this.#trouble, this.#main),
    );
  }

  navigate() {
    const place = PLACES.find(({ name }) => name === currentRoute().name) ?? PLACES[0];
    if (place !== this.#shown?.place || !place.stays) this.#open(place);
    scrollTo(0, 0);
    void this.refresh();
  }

  refresh() {
    this.#polls = this.#polls.then(() => this.#poll());
    return this.#polls;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    handleKey(event, {
      ...this.#shown?.page.keys,
      "/": ["Search", () => this.#search.querySelector("input")?.focus()],
    });
  }

  stop() {
    clearTimeout(this.#timer);
    this.#shown = undefined;
    forgetUndo();
  }

  /** @param {Place} place */
  #open(place) {
    const route = currentRoute();
    this.#shown?.page.leave?.();
    document.querySelector("dialog")?.close();
    document.title = [route.id, place.menu, "driftgate"].filter(Boolean).join(" · ");
    this.#shown = { place, page: place.open(this.#context, route) };
    this.#main.replaceChildren(this.#shown.page.element);
    this.#main.focus({ preventScroll: true });
    this.#drawRail();
  }

  async #poll() {
    clearTimeout(this.#timer);
    const shown = this.#shown;
    if (!shown) return;
    try {
      this.#status = await getStatus();
      if (this.#status.role !== "sensor")
        this.#teamwork = await get("teamwork", { flow_id: shown.page.question?.() });
      else if (shown.place.name !== "sensors") return location.replace(href("sensors"));
      this.#drawRail();
      // Whatever replaced the page has queued a poll of its own.
      if (shown !== this.#shown) return;
      await shown.page.update(this.#status, this.#teamwork);
      this.#updated = new Date().toISOString();
      fill(this.#trouble);
    } catch (error) {
      if (this.#shown && hasCode(error, "unauthenticated")) return this.#refused();
      const age = this.#updated && [" What you see is from ", second(this.#updated), "."];
      const advice = hasCode(error, "unreachable") && [
        " If this lasts, run ",
        h("code", {}, "systemctl status driftgated"),
        " on its machine.",
      ];
      fill(
        this.#trouble,
        callout("bad", h("span", {}, explain(error), age, " The console keeps trying.", advice)),
      );
    }
    if (!document.hidden) this.#timer = setTimeout(() => this.refresh(), POLL_MS);
  }

  #drawRail() {
    const status = this.#status;
    const disputes = disagreementsOf(this.#teamwork, this.#context.me).length;
    /** @type {Record<string, number | undefined>} */
    const waiting = {
      incidents: status?.incidents && status.incidents.high + status.incidents.medium,
      questions: status?.open_label_requests,
      health: status?.problems.length,
      proposals: Number(status?.state === "awaiting_approval" || status?.learning?.awaits_approval),
      sensors: status?.fleet?.totals?.in_trouble,
    };
    fill(
      this.#links,
      menuOf(status).map(({ name, menu }) =>
        h(
          "a",
          { href: href(name), "aria-current": name === this.#shown?.place.name && "page" },
          menu,
          Boolean(waiting[name]) &&
            h("span", { class: "tally", title: "Needs attention" }, count(waiting[name])),
        ),
      ),
      disputes > 0 &&
        h(
          "a",
          { href: href("questions"), class: "dispute" },
          "Disagreements",
          h("span", { class: "tally" }, count(disputes)),
        ),
    );
    const switchZone = () => {
      toggleUtc();
      if (this.#shown) this.#open(this.#shown.place);
      void this.refresh();
    };
    fill(
      this.#zone,
      quiet(`Times: ${zoneName()}`),
      button("UTC", switchZone, { class: "small", "aria-pressed": String(showsUtc()) }),
    );
    if (!status) return;
    const learnt = status.learning?.model_version;
    const { incumbent } = status;
    const ofFlows =
      incumbent && !isBaseline(incumbent) ? `Model ${incumbent.version}` : "No learnt model yet";
    const model = learnt ? `Activity model ${learnt}` : ofFlows;
    const { tone, title } = trafficHealth(status);
    fill(this.#serving, h("i", { class: `lamp ${tone}` }), twoLines(title, model));
  }
}
