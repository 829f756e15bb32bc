// The frame around every view: the header, and the view that the address names.

/** @import {View} from "../types.js" */
/** @import {IconName} from "../lib/icons.js" */
import { button, warning } from "../lib/controls.js";
import { el, show } from "../lib/dom.js";
import { dropDrafts } from "../lib/drafts.js";
import { icon } from "../lib/icons.js";
import { notify } from "../lib/toast.js";
import { isAdmin } from "../live/access.js";
import { messageOf, send } from "../live/api.js";
import { unsubscribe } from "../live/push.js";
import { isStale, store } from "../live/store.js";
import { reconnect } from "../live/sync.js";
import { capitalised } from "../text/format.js";
import { auditView } from "./audit.js";
import { grantsView } from "./grants.js";
import { inboxView } from "./inbox.js";
import { openNewSession } from "./new-session.js";
import { openNotifications } from "./notifications.js";
import { openPairing } from "./pair.js";
import { sessionView } from "./session.js";
import { sessionsView } from "./sessions.js";

const MOST_PROBLEMS = 3;

const TABS = [
  { name: "Inbox", hash: "#/", view: inboxView, forAdmins: false },
  { name: "Sessions", hash: "#/sessions", view: sessionsView, forAdmins: false },
  { name: "Grants", hash: "#/grants", view: grantsView, forAdmins: true },
  { name: "Audit", hash: "#/audit", view: auditView, forAdmins: true },
];

/** The address without its query, which the view reads for itself. */
const place = () => location.hash.split("?")[0];

function route() {
  const [, id, changes] = /^#\/sessions\/([\w-]{1,64})(\/changes)?$/.exec(place()) ?? [];
  if (id) return { tab: TABS[1], title: id, view: () => sessionView(id, changes ? "changes" : "conversation") };
  const tab = TABS.find(({ hash }) => hash === place()) ?? TABS[0];
  return { tab, title: tab.name, view: tab.view };
}

/**
 * A button that is only its icon on a narrow screen.
 * @param {string} className
 * @param {IconName} mark
 * @param {string} label
 * @param {() => void} action
 */
function tool(className, mark, label, action) {
  const node = button(`tool ${className}`, [icon(mark), el("span", "tool-label", label)], action);
  node.title = label;
  return node;
}

async function signOut() {
  try {
    await unsubscribe(); // a pasted token outlives the sign-in
    await send("POST", "signout");
    dropDrafts("");
    location.reload();
  } catch (error) {
    notify(messageOf(error), "warning");
  }
}

function headerView() {
  const waiting = el("span", "tag count");
  const links = TABS.map(({ name, hash }, i) => el("a", { href: hash }, name, i === 0 && [" ", waiting]));
  const who = el("p", "who");
  const adminTools = [tool("new-session", "plus", "New session", openNewSession), tool("quiet pair-phone", "phone", "Pair a phone", openPairing)];
  const node = el("header", "top", el("div", "top-inner",
    el("p", "brand", el("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "supermux"),
    el("nav", { "aria-label": "Views" }, links),
    el("div", "tools", adminTools, tool("quiet bell", "bell", "Notifications", openNotifications), who, tool("quiet sign-out", "leave", "Sign out", signOut))));
  /** @param {typeof TABS[number]} current */
  function update(current) {
    TABS.forEach((tab, i) => {
      links[i].hidden = tab.forAdmins && !isAdmin();
      links[i].setAttribute("aria-current", tab === current ? "page" : "false");
    });
    for (const each of adminTools) each.hidden = !isAdmin();
    show(waiting, [store.requests.size], () => store.requests.size > 0 && [String(store.requests.size), el("span", "unseen", " waiting")]);
    show(who, [store.me.user, store.me.role], () => [el("span", {}, store.me.user), " ", el("span", "hint", store.me.role)]);
  }
  return { node, update };
}

function troubleView() {
  const text = [el("strong", {}, "Connection lost. "), "This page may be out of date; it keeps trying.", el("span", "cause", capitalised(store.trouble))];
  return el("p", "notice warn offline", icon("alert"), el("span", "grow", text), button("small", "Retry", reconnect));
}

export function shellView() {
  const header = headerView();
  const offline = el("div", { class: "connection", role: "status" });
  const page = el("div");
  const focusHeading = () => page.querySelector("h1")?.focus({ preventScroll: true });
  const skip = button("skip", "Skip to content", focusHeading);
  const node = el("div", {}, skip, header.node, el("main", "page", offline, page));
  /** @type {View | undefined} */
  let view;
  let shownHash = "";
  function update() {
    const { tab, title, view: create } = route();
    if (!view || shownHash !== place()) {
      const navigated = Boolean(view);
      view?.dispose?.();
      view = create();
      shownHash = place();
      page.replaceChildren(view.node);
      if (navigated) {
        scrollTo(0, 0);
        focusHeading();
      }
    }
    document.title = `${store.requests.size > 0 ? `(${store.requests.size}) ` : ""}${title} · supermux`;
    node.dataset.connection = store.connection;
    node.classList.toggle("out-of-date", isStale());
    const problems = store.problems.slice(0, MOST_PROBLEMS).map(({ message }) => capitalised(message));
    show(offline, [isStale(), store.trouble, ...problems], () => (isStale() ? troubleView() : problems.map((text) => warning(text, "offline"))));
    header.update(tab);
    view.update?.();
  }
  return { node, update };
}
