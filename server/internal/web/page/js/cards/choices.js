// The buttons that answer a permission request.

/** @import {Answer, Option, PermissionRequest} from "../types.js" */
import { button, field, form, textArea } from "../lib/controls.js";
import { el, fill, newId } from "../lib/dom.js";
import { drafted } from "../lib/drafts.js";
import { guarding, unsettle } from "../lib/guard.js";
import { icon } from "../lib/icons.js";
import { mayChoose } from "../live/access.js";
import { exact } from "../text/visible.js";

/**
 * What choosing a lasting option would leave behind.
 * @param {Option} option
 */
function consequence({ kind, rules = [], scope, workspace }) {
  if (workspace) return ["Moves the workspace to ", el("code", "rule", exact(workspace))];
  const list = rules.map((rule) => [el("code", "rule", exact(rule)), " "]);
  return [kind === "reject_always" ? "Refuses " : "Remembers ", list, scope === "run" ? "until the run ends" : "for this project"];
}

/**
 * @param {PermissionRequest} request
 * @param {(answer: Answer) => void} answer
 */
export function choicesView(request, answer) {
  const offered = request.options.filter(mayChoose);
  const note = drafted(`card/${request.requestId}/note`, textArea({ class: "note", maxlength: 4000, placeholder: "What should it do instead?" }));
  const secondStep = el("div", { class: "second-step guarded", role: "group", "aria-label": "Confirm", hidden: true });

  /** @param {Option} option */
  const send = (option) => answer({ optionId: option.id, confirm: option.confirm, message: (option.kind.startsWith("reject") && note.value.trim()) || undefined });

  /**
   * @param {Option} option
   * @param {HTMLElement} origin
   */
  function askAgain(option, origin) {
    const back = button("", "Cancel", () => {
      guarding(() => (secondStep.hidden = true));
      origin.focus();
    });
    const text = el("p", { id: newId() }, el("strong", {}, `${option.label}? `), consequence(option), ". Such calls will then run without asking.");
    back.setAttribute("aria-describedby", text.id);
    fill(secondStep, text, el("div", "row", back, button("danger", "Confirm", () => send(option))));
    secondStep.hidden = false;
    unsettle(secondStep);
    back.focus();
  }

  /**
   * @param {Option} option
   * @param {string} className
   */
  function choice(option, className) {
    const mark = option.kind === "allow_once" ? icon("check") : option.kind === "reject_once" && icon("cross");
    const node = button(`${className} ${option.kind}`, [mark, option.label], () => (option.confirm ? askAgain(option, node) : send(option)));
    return node;
  }

  /** @param {Option} option */
  function lastingRow(option) {
    const text = el("span", { id: newId() }, consequence(option));
    const node = choice(option, "small");
    node.setAttribute("aria-describedby", text.id);
    return el("div", "lasting", node, text);
  }

  const deny = offered.find(({ kind }) => kind === "reject_once");
  const noteForm = form("deny-note", () => deny && send(deny), field("Message to the agent, sent with Deny", note));
  noteForm.hidden = note.value === "";
  const addNote = button("quiet add-note", "Add a message", () => {
    addNote.hidden = true;
    noteForm.hidden = false;
    note.focus();
  });
  addNote.hidden = !noteForm.hidden;
  const suggested = request.protected ? undefined : "allow_once"; // a protected call gets no nudge
  const once = offered.filter(({ kind }) => kind.endsWith("_once")).map((option) => choice(option, option.kind === suggested ? "primary" : ""));
  const [nearest, ...others] = offered.filter(({ kind }) => kind.endsWith("_always")).map(lastingRow);
  const more = others.length > 0 && el("details", "more", el("summary", {}, icon("chevron"), "More choices"), others);
  return [el("div", "row answers", once, deny && addNote), noteForm, nearest && el("div", "lasting-choices", nearest, more), secondStep];
}
