// What a person can do to incidents, one or many at a time, and how it is undone.
import { get, post } from "./api.js";
import { ask, field, remarkField } from "./dialog.js";
import { counted, words } from "./format.js";
import { keyButton } from "./keys.js";
import { announce, attempt } from "./notices.js";
import { badge, button, note } from "./widgets.js";

/** @import { Keys } from "./keys.js" */
/** @import { Context } from "./shell.js" */
/** @import { Tone } from "./widgets.js" */
/** @typedef {{state: v1.IncidentState} | {owner: string}} Change */
/** @typedef {{id: number, made: Change, back: Change}} Step */

const UNDO_DEPTH = 100;
const VERBS = { open: "reopen", confirmed: "confirm", dismissed: "dismiss", closed: "close" };

/** @type {Step[][]} Each action's steps. It outlasts a page, so the list can undo an incident's. */
let history = [];

export function forgetUndo() {
  history = [];
}

/** @param {v1.Incident} incident */
export function isActive({ state }) {
  return state === "open" || state === "confirmed";
}

/** @type {Record<v1.Severity, Tone>} */
const SEVERITY_TONES = { high: "bad", medium: "warn", low: "busy", info: "plain" };

/** @param {{severity: v1.Severity}} subject */
export function severityBadge({ severity }) {
  return badge(words(severity), SEVERITY_TONES[severity]);
}

/** @param {v1.Incident} incident */
export function incidentStateBadge({ state }) {
  /** @type {Record<v1.IncidentState, Tone>} */
  const tones = { open: "busy", confirmed: "bad", dismissed: "good", closed: "plain" };
  return badge(words(state), tones[state]);
}

/**
 * @param {number} id
 * @param {Change} change
 * @param {string} [remark]
 */
function send(id, change, remark) {
  return "state" in change
    ? post(`incidents/${id}/${VERBS[change.state]}`, { note: remark })
    : post(`incidents/${id}/assign`, { owner: change.owner, note: remark });
}

/**
 * What the incident has now, of the field that `change` sets.
 * @param {v1.Incident} incident
 * @param {Change} change
 * @returns {Change}
 */
function present({ state, owner = "" }, change) {
  return "state" in change ? { state } : { owner };
}

/** @type {(one: Change, other: Change) => boolean} */
const same = (one, other) => Object.values(one)[0] === Object.values(other)[0];

/** @param {{id: number}[]} incidents */
function named(incidents) {
  return incidents.length === 1
    ? `incident ${incidents[0].id}`
    : counted(incidents.length, "incident");
}

/**
 * The keys and buttons that act on incidents.
 * @param {Context} context
 * @param {() => v1.Incident[]} targets those that an action is for, as the reader sees them
 * @param {(changed: number[]) => Promise<unknown>} after is called even if only some went through
 */
export function triage(context, targets, after) {
  let busy = false;

  /** @param {(changed: number[]) => Promise<unknown>} action notes each id that it changes */
  async function alone(action) {
    if (busy) return;
    busy = true;
    document.body.ariaBusy = "true";
    /** @type {number[]} */
    const changed = [];
    await attempt(() => action(changed));
    await after(changed).finally(() => {
      busy = false;
      document.body.ariaBusy = "false";
    });
  }

  /**
   * @param {v1.Incident[]} incidents
   * @param {Change} made
   * @param {string} did
   */
  function apply(incidents, made, did) {
    return alone(async (changed) => {
      /** @type {Step[]} */
      const steps = [];
      for (const seen of incidents.filter((one) => !same(present(one, made), made))) {
        const back = present(await get(`incidents/${seen.id}`), made);
        if (!same(back, present(seen, made))) {
          const done = steps.length > 0 ? `; ${counted(steps.length, "other")} went through` : "";
          throw new Error(
            `incident ${seen.id} was changed a moment ago, so look at it again${done}`,
          );
        }
        await send(seen.id, made);
        changed.push(seen.id);
        if (steps.push({ id: seen.id, made, back }) === 1)
          history = [...history, steps].slice(-UNDO_DEPTH);
      }
      if (steps.length === 0) announce("That changes nothing.");
      else announce(`${did} ${named(steps)}.`, button("Undo", undo, { class: "small" }));
    });
  }

  /** Leaves alone what somebody else has changed since. */
  function undo() {
    return alone(async (changed) => {
      const steps = history.at(-1);
      if (!steps) return announce("There is nothing to undo.");
      /** @type {Step[]} */
      const overtaken = [];
      for (const step of steps) {
        const now = present(await get(`incidents/${step.id}`), step.made);
        if (same(now, step.made)) await send(step.id, step.back, "Undo");
        else if (!same(now, step.back)) overtaken.push(step);
        changed.push(step.id);
      }
      history.pop();
      announce(
        overtaken.length > 0
          ? `Left ${named(overtaken)} alone: somebody has made a change since.`
          : `Undid the change to ${named(steps)}.`,
      );
    });
  }

  /** @param {v1.Incident[]} incidents */
  async function assign(incidents) {
    /** @type {string | undefined} */
    let owner;
    await ask({
      title: `Assign ${named(incidents)}`,
      explanation: "Everyone sees who holds it. Leave the name empty to give it to nobody.",
      verb: "Assign",
      fields: field("Owner", { name: "owner", value: incidents[0].owner, maxlength: 256 }),
      async submit(values) {
        owner = values("owner");
      },
    });
    if (owner !== undefined) await apply(incidents, { owner }, owner ? "Assigned" : "Unassigned");
  }

  /** @param {v1.Incident[]} incidents */
  async function addNote(incidents) {
    const left = [...incidents];
    await ask({
      title: `Note on ${named(incidents)}`,
      explanation: "It is kept with your name, and cannot be taken back.",
      verb: "Add the note",
      fields: remarkField("Note", "note"),
      async submit(values) {
        for (; left.length > 0; left.shift())
          await post(`incidents/${left[0].id}/note`, { note: values("note") });
        return `Wrote a note on ${named(incidents)}.`;
      },
    });
    await after([]);
  }

  /** @param {(incidents: v1.Incident[]) => unknown} action */
  const onTargets = (action) => () =>
    targets().length > 0
      ? action(targets())
      : announce("Choose an incident first: press J, or tick its box.");
  /** @type {(change: Change, did: string) => () => unknown} */
  const setting = (change, did) => onTargets((incidents) => apply(incidents, change, did));

  /** @type {Keys} */
  const keys = {
    c: ["Confirm", setting({ state: "confirmed" }, "Confirmed")],
    d: ["Dismiss", setting({ state: "dismissed" }, "Dismissed")],
    e: ["Close", setting({ state: "closed" }, "Closed")],
    r: ["Reopen", setting({ state: "open" }, "Reopened")],
    t: ["Take", setting({ owner: context.me }, "Took")],
    a: ["Assign", onTargets(assign)],
    n: ["Note", onTargets(addNote)],
    z: ["Undo", undo],
  };

  /**
   * Those that would change any of the incidents.
   * @param {string} look
   */
  function buttons(look) {
    if (!context.may.label)
      return note(
        "Your token may only read. To act on incidents, ask an operator for an analyst's.",
      );
    const incidents = targets();
    /** @param {v1.IncidentState} state */
    const lacks = (state) => incidents.some((one) => one.state !== state);
    return [
      lacks("confirmed") && keyButton(keys, "c", `${look} verdict attack`, "It is a real attack"),
      lacks("dismissed") && keyButton(keys, "d", `${look} verdict benign`, "It is harmless"),
      lacks("closed") && keyButton(keys, "e", look, "It has been dealt with"),
      lacks("open") && keyButton(keys, "r", look),
      incidents.some(({ owner }) => owner !== context.me) &&
        keyButton(keys, "t", look, "Assign it to yourself"),
      incidents.length > 0 && [keyButton(keys, "a", look), keyButton(keys, "n", look)],
      history.length > 0 && keyButton(keys, "z", look),
    ];
  }

  return { keys: context.may.label ? keys : {}, buttons };
}
