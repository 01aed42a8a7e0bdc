import { list, post, submitLabel } from "./api.js";

const UNDO_DEPTH = 100;
const MOST_SKIPPED = 1000;

/** @typedef {{request: v1.LabelRequest, label: v1.Answer, rule?: number}} Answered */

/**
 * Which question is in front of the analyst. The daemon never reopens a request, so undoing goes back
 * to an answered one, and a new answer supersedes the old one.
 */
export class QuestionQueue {
  /** @type {v1.LabelRequest | undefined} */
  #open;
  /** @type {Answered[]} */
  #answered = [];
  /** The place in #answered that undoing has gone back to; its length if none. */
  #at = 0;
  /** @type {string[]} */
  #skipped = [];

  get skipped() {
    return this.#skipped.length;
  }

  /** @returns {Answered | undefined} */
  get revisited() {
    return this.#answered[this.#at];
  }

  /** @returns {Answered | undefined} what an undo would go back to */
  get previous() {
    return this.#answered[this.#at - 1];
  }

  get current() {
    return this.revisited?.request ?? this.#open;
  }

  /**
   * Claims the most useful question that nobody else holds. One that is being judged is never
   * swapped for another, lest a key press land on something that nobody has seen.
   */
  async claim() {
    this.#open ??= (await post("label-requests/claim", { skip: this.#skipped })).request;
  }

  /** For a viewer, who holds nothing. */
  async peek() {
    this.#open = (await list("label-requests", "requests", { page_size: 1 })).items[0];
  }

  /** Leaves the open question to others. */
  skip() {
    if (this.revisited || !this.#open) return;
    this.#skipped = [...this.#skipped, this.#open.flow_id].slice(-MOST_SKIPPED);
    this.#open = undefined;
  }

  forgetSkipped() {
    this.#skipped = [];
  }

  /**
   * @param {v1.Answer} label
   * @param {object} [reach] by default the activity, if the question has one
   * @param {v1.Scope} [reach.scope]
   * @param {number} [reach.rule] that was made from the flow
   */
  async answer(label, { scope, rule } = {}) {
    const request = this.current;
    if (!request) return;
    await submitLabel(request.flow_id, label, scope ?? (request.activity && "activity"));
    if (request === this.#open) this.#open = undefined;
    this.#answered[this.#at] = { request, label, rule: rule ?? this.revisited?.rule };
    this.#at += 1;
    if (this.#answered.length > UNDO_DEPTH) {
      this.#answered.shift();
      this.#at -= 1;
    }
  }

  undo() {
    if (this.previous) this.#at -= 1;
  }

  /** Leaves the earlier answers as they are, and returns to the open request. */
  resume() {
    this.#at = this.#answered.length;
  }
}
