import { fill, h } from "./dom.js";
import { attempt } from "./notices.js";
import { button, quiet } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * A list that holds one page at a time, however long it is.
 * @template Item
 */
export class Pager {
  element = h("div");
  /** @type {Item[]} */
  items = [];
  /** The token of each page up to the one shown. */
  #trail = [""];
  #next = "";
  #turns = 0;
  #fetchPage;
  #render;
  #directions;

  /**
   * @param {(token: string) => Promise<{items: Item[], next: string}>} fetchPage
   * @param {(items: Item[]) => Child} render
   * @param {[back: string, on: string]} directions
   */
  constructor(fetchPage, render, directions = ["Newer", "Older"]) {
    this.#directions = directions;
    this.#fetchPage = fetchPage;
    this.#render = render;
  }

  get onFirstPage() {
    return this.#trail.length === 1;
  }

  reload() {
    return this.#load(this.#trail);
  }

  /** What a reload would show. */
  async peek() {
    return (await this.#fetchPage(this.#trail[this.#trail.length - 1])).items;
  }

  restart() {
    return this.#load([""]);
  }

  draw() {
    const turn = (/** @type {string} */ text, /** @type {string[] | false} */ trail) =>
      button(text, () => trail && attempt(() => this.#load(trail)), {
        class: "small",
        "aria-disabled": !trail && "true",
      });
    const older = this.#next !== "" && [...this.#trail, this.#next];
    const newer = !this.onFirstPage && this.#trail.slice(0, -1);
    fill(
      this.element,
      this.#render(this.items),
      (older || newer) &&
        h(
          "div",
          { class: "pager" },
          turn(this.#directions[0], newer),
          quiet(`Page ${this.#trail.length}`),
          turn(this.#directions[1], older),
        ),
    );
  }

  /** @param {string[]} trail */
  async #load(trail) {
    // A reload must not cancel a turn of the page, nor a late reply undo one.
    const turn = trail !== this.#trail && ++this.#turns;
    const { items, next } = await this.#fetchPage(trail[trail.length - 1]);
    if (turn ? turn !== this.#turns : trail !== this.#trail) return;
    this.#trail = trail;
    this.items = items;
    this.#next = next;
    this.draw();
  }
}
