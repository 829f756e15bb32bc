// An agent's questions, as a form.

/** @import {Answer, Question, UserQuestion} from "../types.js" */
import { button, field, form } from "../lib/controls.js";
import { el, newId } from "../lib/dom.js";

/** @param {Question} question */
function questionView(question) {
  const options = question.options ?? [];
  const name = newId();
  const boxes = options.map(() => el("input", { type: question.multiSelect ? "checkbox" : "radio", name }));
  const numeric = question.format === "number" || question.format === "integer";
  const text = el("input", { type: numeric ? "number" : "text", step: question.format === "number" && "any", autocomplete: "off" });
  const hints = [question.multiSelect && "choose any", question.optional && "optional"].filter(Boolean).join(", ");
  const node = el("fieldset", "question",
    el("legend", {}, question.prompt, hints && el("span", "hint", ` (${hints})`)),
    options.map(({ label, description }, i) => el("label", "option", boxes[i], el("span", {}, label, description && el("span", "hint", description)))),
    question.allowFreeText && field(options.length > 0 ? "Something else" : "Your answer", text),
  );
  const first = boxes[0] ?? text;
  // With one answer wanted, a choice and typed text exclude each other. The text is kept, should it be wanted back.
  const chosen = () => options.filter((_, i) => boxes[i].checked).map(({ id }) => id);
  if (!question.multiSelect) text.addEventListener("input", () => boxes.forEach((box) => (box.checked = false)));
  node.addEventListener("input", () => {
    first.setCustomValidity("");
    text.classList.toggle("unused", !question.multiSelect && chosen().length > 0);
  });

  /** @returns {string[] | undefined} nothing, if an answer is still owed */
  function read() {
    const all = [...chosen(), text.value.trim()].filter(Boolean);
    if (all.length > 0 || question.optional) return question.multiSelect ? all : all.slice(0, 1);
    first.setCustomValidity("Answer this question, or decline.");
    first.reportValidity();
    return undefined;
  }
  return { id: question.id, node, read };
}

/**
 * @param {UserQuestion} request
 * @param {(answer: Answer) => void} answer
 */
export function questionForm(request, answer) {
  const questions = request.questions.map(questionView);
  function submit() {
    /** @type {[string, string[]][]} */
    const replies = [];
    for (const { id, read } of questions) {
      const values = read();
      if (!values) return;
      if (values.length > 0) replies.push([id, values]);
    }
    answer({ answers: Object.fromEntries(replies) });
  }
  const buttons = el("div", "row answers guarded", el("button", "button primary", "Send answer"), button("decline", "Decline", () => answer({ decline: true })));
  return form("questions", submit, questions.map(({ node }) => node), buttons);
}

/**
 * The questions alone, for someone who may not answer.
 * @param {UserQuestion} request
 */
export function questionText(request) {
  return request.questions.map(({ prompt, options }) =>
    el("div", "question", el("p", "sentence", prompt), el("ul", "hint", options?.map(({ label }) => el("li", {}, label)))));
}
