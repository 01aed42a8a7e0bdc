// Says how an action went.
import { fill, h } from "./dom.js";
import { button, sentence } from "./widgets.js";

const SHOWN_MS = 7000;

export const notices = h("div", { class: "notices", role: "status" });
let timer = 0;

/** @param {unknown} error */
export function explain(error) {
  return sentence(error instanceof Error ? error.message : String(error));
}

export function clearNotice() {
  clearTimeout(timer);
  fill(notices);
}

/** Leaves a failure on the screen. */
export function clearAnnouncement() {
  if (!notices.querySelector(".failure")) clearNotice();
}

/**
 * @param {string} text
 * @param {HTMLElement} [control] such as an Undo button
 */
export function announce(text, control) {
  clearNotice();
  fill(notices, h("p", {}, text, control));
  timer = setTimeout(clearNotice, SHOWN_MS);
}

/**
 * Runs what a person asked for. A failure stays on the screen until it is dismissed or the next
 * thing is tried, since it may mean that a label was not stored.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  if (notices.querySelector(".failure")) clearNotice();
  try {
    await action();
  } catch (error) {
    clearNotice();
    fill(
      notices,
      h(
        "p",
        { class: "failure" },
        h("span", {}, "That did not go through. ", explain(error)),
        button("Dismiss", clearNotice),
      ),
    );
  }
}
