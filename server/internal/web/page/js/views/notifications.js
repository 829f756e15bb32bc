// The dialog that turns this browser's notifications on and off.

import { attempts, button, openDialog, warning } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { canPush, isSubscribed, subscribe, unsubscribe } from "../live/push.js";

async function turnOn() {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser blocks notifications from this page. Allow them in its settings for this site, then try again.");
  }
  // A subscription that the server does not know of would look as if it worked.
  await subscribe().catch(async (error) => {
    await unsubscribe().catch(() => {});
    throw error;
  });
}

function whyNot() {
  if (!isSecureContext) return "Browsers allow notifications only over HTTPS. Open this page at an https:// address.";
  return "This browser takes no pushes here. On an iPhone or iPad, add the page to the Home Screen and open it from there.";
}

export function openNotifications() {
  const state = el("div", "stack");
  const { problem, run } = attempts();
  /** @param {() => Promise<void>} change */
  const after = (change) => run(async () => {
    await change();
    const on = await isSubscribed();
    const toggle = on ? button("turn-off", "Turn off", () => after(unsubscribe)) : button("primary turn-on", "Turn on", () => after(turnOn));
    fill(state, el("p", { class: "sentence", role: "status" }, `Notifications are ${on ? "on" : "off"} in this browser.`), toggle);
    toggle.focus();
  });
  const about = el("p", "plain", "Be told of a request, a finished turn and a failure, also while this page is closed. A notification names the session, and never a command.");
  openDialog("Notifications", el("div", "stack", about, canPush() ? state : warning(whyNot()), problem));
  if (canPush()) after(async () => {});
}
