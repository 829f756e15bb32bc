// The dialog that signs another device in, by a QR code.

/** @import {SignInLink} from "../types.js" */
import { attempts, button, field, openDialog } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { drawing, icon } from "../lib/icons.js";
import { send } from "../live/api.js";
import { date } from "../text/format.js";

const ROLES = { approver: "Approver: allow once, deny, stop", viewer: "Viewer: only watch", admin: "Admin: everything" };

/** @param {SignInLink} link */
function linkView({ url, qr, loopback, expiresAt }) {
  const outline = qr.flatMap((row, y) => Array.from(row.matchAll(/1+/g), ({ 0: dark, index }) => `M${index} ${y}h${dark.length}v1H${index}z`));
  const address = el("input", { type: "text", class: "link", readonly: true, value: url, onfocus: () => address.select() });
  return [
    el("div", { class: "qr", role: "img", "aria-label": "QR code of the sign-in link" }, drawing(outline.join(""), qr.length, "")),
    loopback && el("p", "notice warn", icon("alert"),
      el("span", {}, "This address works only on this computer. Open this page at an address that the phone can reach, such as a tunnel's, and pair from there.")),
    field("Sign-in link", address, `It works once, until ${date(expiresAt)}.`),
  ];
}

export function openPairing() {
  const role = el("select", { autofocus: true, onchange: renew }, Object.entries(ROLES).map(([value, label]) => el("option", { value }, label)));
  const result = el("div", "stack");
  const { problem, run } = attempts();
  function renew() {
    run(async () => {
      fill(result);
      // The role can change while a link is on its way, and the code must be for the one on screen.
      /** @type {SignInLink | undefined} */
      let link;
      while (link?.role !== role.value) link = /** @type {SignInLink} */ (await send("POST", "signin-links", { role: role.value }));
      fill(result, linkView(link));
    });
  }
  openDialog("Pair a phone", el("div", "stack", field("The phone signs in as", role), result, problem, button("", "New code", renew)));
  renew();
}
