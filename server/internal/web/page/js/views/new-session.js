// The dialog that starts a session.

/** @import {Agent, Session} from "../types.js" */
import { attempts, field, form, openDialog } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { get, newKey, send, sessionPath } from "../live/api.js";
import { store } from "../live/store.js";
import { levelField } from "./levels.js";

export function openNewSession() {
  const known = [...store.sessions.values()].sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
  const plain = { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const agent = el("select", { name: "agent", autofocus: true }, el("option", { value: "" }, "Default"));
  const dir = el("input", { ...plain, name: "dir", required: true, list: "folders", placeholder: "/path/to/project" });
  dir.value = known[0]?.dir ?? "";
  const folders = el("datalist", { id: "folders" }, [...new Set(known.map((session) => session.dir))].slice(0, 20).map((value) => el("option", { value })));
  const id = el("input", { ...plain, name: "id", pattern: "[A-Za-z0-9_\\-]{1,64}", title: "Up to 64 letters, digits, hyphens and underscores" });
  const runName = el("input", { ...plain, name: "run" });
  const prompt = el("textarea", { name: "prompt", rows: 3 });
  const level = levelField("The agent's default");
  level.choose("ask");
  const settings = el("fieldset", "stack",
    el("div", "pair", field("Agent", agent), field("Name (optional)", id)),
    field("Folder", dir, "An absolute path on the hub's machine."), folders, level.node,
    field("Run (optional)", runName, "Sessions of one run share a status line."));
  const { problem, run } = attempts();
  const idempotencyKey = newKey();
  /** @type {Session | undefined} kept, so that a retry after a failed message starts no second session */
  let session;

  async function start() {
    const permissions = level.select.value ? { kind: "portable", level: level.select.value } : undefined;
    const options = { agent: agent.value, dir: dir.value.trim(), id: id.value, run: runName.value.trim(), permissions };
    session ??= /** @type {Session} */ (await send("POST", "sessions", options));
    settings.disabled = true;
    store.sessions.set(session.id, session);
    if (prompt.value.trim()) await send("POST", `${sessionPath(session.id)}/messages`, { text: prompt.value, idempotencyKey });
    dialog.close();
    location.hash = `#/${sessionPath(session.id)}`;
  }

  const dialog = openDialog("New session",
    form("stack", () => run(start), settings, field("First message (optional)", prompt), problem, el("button", "button primary", "Start session")));
  run(async () => {
    /** @type {Agent[]} */
    const agents = await get("agents");
    fill(agent, agent.firstElementChild, agents.map(({ name }) => el("option", { value: name }, name)));
  });
}
