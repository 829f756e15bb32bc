// Signs in, then keeps the page drawn for as long as the sign-in holds.

import { dropOldDrafts } from "./lib/drafts.js";
import { guarding, guardTaps } from "./lib/guard.js";
import { messageArea, notify } from "./lib/toast.js";
import { failedWith, messageOf, send } from "./live/api.js";
import { resumePush } from "./live/push.js";
import { changed, drawWith, store } from "./live/store.js";
import { stayInSync, whoAmI } from "./live/sync.js";
import { tellNews } from "./views/news.js";
import { shellView } from "./views/shell.js";
import { signInView } from "./views/signin.js";

const SIGN_IN = "#signin=";

/** @returns {Promise<string>} why the link in the address failed, or "" */
async function useLink() {
  if (!location.hash.startsWith(SIGN_IN)) return "";
  const code = location.hash.slice(SIGN_IN.length);
  history.replaceState(null, "", location.pathname);
  return send("POST", "signin", { code }).then(() => "", messageOf);
}

/** @param {string} why */
function askToSignIn(why) {
  drawWith(() => {});
  document.title = "Sign in · supermux";
  document.body.replaceChildren(signInView(why, () => location.reload()));
  // Another tab may sign this browser in.
  new BroadcastChannel("supermux").onmessage = () => whoAmI().then(() => location.reload(), () => {});
}

async function start() {
  const linkProblem = await useLink();
  try {
    store.me = await whoAmI();
  } catch (error) {
    if (failedWith(error, "unauthorized")) return askToSignIn(linkProblem);
    store.trouble = messageOf(error);
  }
  dropOldDrafts();
  const shell = shellView();
  document.body.replaceChildren(shell.node, messageArea);
  if (linkProblem) notify(`The link did not work: ${linkProblem}`);
  guardTaps(() => notify("That had just moved, so nothing was sent. Check it and tap again."));
  drawWith(() => {
    guarding(shell.update);
    tellNews();
  });
  changed();
  if (store.me.name) resumePush().catch((error) => notify(`Notifications are not working: ${messageOf(error)}`, "warning"));
  await stayInSync();
  askToSignIn("This browser's sign-in has expired or was revoked.");
}

// A link that is opened in this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => (location.hash.startsWith(SIGN_IN) ? location.reload() : changed()));
start();
