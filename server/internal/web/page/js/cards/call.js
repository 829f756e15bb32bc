// What a permission request asks for. Nothing here scrolls or is cut without saying so.

/** @import {Call, Child, Json, PermissionRequest, Session} from "../types.js" */
import { warning } from "../lib/controls.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { diffView } from "../text/diff.js";
import { count, relativeTo, SANDBOX } from "../text/format.js";
import { verbatim } from "../text/markdown.js";
import { exact } from "../text/visible.js";

const DIFF_LINES = 40;
const MOST_ARGUMENTS = 100;
const DEEPEST_ARGUMENT = 32;

/** @type {Record<string, string | undefined>} */
const CARD_TITLES = {
  plan: "Approve a plan",
  instructions: "Change the agents' instructions",
  folder: "Use a folder outside the workspace",
  host: "Contact a host",
  "outside-write": "Write outside the workspace",
  unsandboxed: "Run a command outside the sandbox",
};

/** @type {Record<string, string | undefined>} */
const CATEGORY_TITLES = {
  execute: "Run a command",
  edit: "Edit a file",
  delete: "Delete a file",
  move: "Move a file",
  read: "Read a file",
  search: "Search files",
  fetch: "Fetch from the web",
};

/** @param {PermissionRequest} request */
export function titleOf({ card, toolCall }) {
  if (toolCall.tool === SANDBOX) return toolCall.host ? "Let the sandbox reach a host" : "Let the sandbox write to a folder";
  return CARD_TITLES[card] ?? CATEGORY_TITLES[toolCall.category] ?? "Use a tool";
}

/** @param {string} command */
function commandView(command) {
  const lines = command.split("\n").length;
  const long = lines > 3 || command.length > 300;
  return [long && el("p", "hint", `${count(lines, "line")}, ${count(command.length, "character")}, all shown`), el("pre", "code command", exact(command))];
}

/**
 * Lists a tool's arguments by their dotted names. The items of a list share its name, as destinations do.
 * @param {Json} value
 * @returns {[name: string, value: string][]}
 */
function flatten(value, name = "", depth = 0) {
  if (typeof value === "string") return [[name, value]];
  if (value === null || typeof value !== "object" || depth > DEEPEST_ARGUMENT) return [[name, JSON.stringify(value)]];
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, name, depth + 1));
  return Object.entries(value).flatMap(([key, item]) => flatten(item, name ? `${name}.${key}` : key, depth + 1));
}

/**
 * @param {Json | undefined} input
 * @param {string[]} destinations
 */
function argumentsView(input, destinations) {
  const all = flatten(input ?? {});
  const marked = all.filter(([name]) => destinations.includes(name));
  const rows = [...marked, ...all.filter(([name]) => !destinations.includes(name))].slice(0, MOST_ARGUMENTS).map(([name, value], i) => {
    const tag = i < marked.length && el("span", "tag warn", "Destination");
    return el("div", tag ? "destination" : {}, el("dt", {}, el("code", {}, exact(name))), el("dd", {}, el("span", "code", exact(value)), tag));
  });
  return [
    rows.length > 0 && el("dl", "arguments", rows),
    all.length > rows.length && warning(`The raw call has ${count(all.length - rows.length, "more argument")}.`),
  ];
}

/** @param {Call} call */
function rawView({ tool, input }) {
  const content = el("pre", "code");
  const ontoggle = () => content.replaceChildren(exact(`${tool} ${JSON.stringify(input ?? {}, null, 2)}`));
  return el("details", { class: "raw", ontoggle }, el("summary", {}, icon("chevron"), "Raw call"), content);
}

/**
 * @param {PermissionRequest} request
 * @param {string | undefined} folder the session's
 * @returns {Child}
 */
function subject({ toolCall: call, sentence, destinations = [] }, folder) {
  const paths = (call.paths ?? []).map((path) => relativeTo(path, folder));
  const targets = call.host ? [call.host, ...paths] : paths;
  const targetList = targets.length > 0 && el("ul", "targets", targets.map((target) => el("li", "code", exact(target))));
  if (call.tool === SANDBOX) {
    return [el("p", "code command", exact(call.title ?? "")), !call.host && targetList, el("p", "hint", "The sandbox is holding this. If you allow it, it goes on inside the sandbox, with that one grant.")];
  }
  if (call.plan) return el("div", "proposal", verbatim(call.plan));
  const change = call.diff && diffView(call.diff, paths.join(", "), DIFF_LINES);
  const command = call.command && commandView(call.command);
  if (sentence) return [el("p", "sentence", sentence), argumentsView(call.input, destinations), command, change];
  if (command || change) return [command, change || targetList];
  if (call.category === "read" && targetList) return targetList;
  return [targetList || el("p", "code command", exact(call.tool || call.title || "")), argumentsView(call.input, destinations)];
}

/**
 * @param {PermissionRequest} request
 * @param {Session | undefined} session
 * @returns {Child}
 */
export function callView(request, session) {
  const call = request.toolCall;
  const folder = session?.workspace ?? session?.dir;
  // The agent goes on working in its first folder after the workspace has moved.
  const dir = call.dir ?? (call.command && session?.dir);
  return [
    subject(request, folder),
    dir && dir !== folder && el("p", "reason", el("span", "label", "In"), el("code", {}, exact(dir))),
    call.incomplete && warning("The agent did not show all of this call's arguments."),
    el("div", "why", el("p", "reason", el("span", "label", "Why"), el("span", {}, request.reason)), rawView(call)),
  ];
}
