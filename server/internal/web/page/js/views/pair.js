// The dialog that signs another device in, by a QR code.

/** @import {SignInLink} from "../types.js" */
import { attempts, button, emptyNote, field, openDialog, warning } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { drawing } from "../lib/icons.js";
import { get, now, send } from "../live/api.js";
import { date } from "../text/format.js";

const CHECK_MS = 1000;
const ROLES = { approver: "Approver: allow once, deny, stop", viewer: "Viewer: only watch", admin: "Admin: everything" };

/** @param {SignInLink} link */
function linkView({ url, qr, loopback, expiresAt }) {
  const outline = qr.flatMap((row, y) => Array.from(row.matchAll(/1+/g), ({ 0: dark, index }) => `M${index} ${y}h${dark.length}v1H${index}z`));
  const address = el("input", { type: "text", class: "link", readonly: true, value: url, onfocus: () => address.select() });
  return [
    el("div", { class: "qr", role: "img", "aria-label": "QR code of the sign-in link" }, drawing(outline.join(""), qr.length, "")),
    loopback && warning("This address works only on this computer. Open this page at an address that the phone can reach, such as a tunnel's, and pair from there."),
    field("Sign-in link", address, `It works once, until ${date(expiresAt)}.`),
  ];
}

export function openPairing() {
  const role = el("select", { autofocus: true, onchange: renew }, Object.entries(ROLES).map(([value, label]) => el("option", { value }, label)));
  const result = el("div", "stack");
  const { problem, run } = attempts();
  /** @type {SignInLink | undefined} */
  let shown;
  function renew() {
    run(async () => {
      shown = undefined;
      fill(result);
      // The role can change while a link is on its way, and the code must be for the one on screen.
      /** @type {SignInLink | undefined} */
      let link;
      while (link?.role !== role.value) link = /** @type {SignInLink} */ (await send("POST", "signin-links", { role: role.value }));
      fill(result, linkView(link));
      shown = link;
    });
  }
  async function dropIfSpent() {
    const link = shown;
    if (!link) return;
    /** @type {{usable: boolean}} */
    const { usable } = await get(`signin-links/${link.id}`).catch(() => ({ usable: true }));
    if (usable || link !== shown) return;
    shown = undefined;
    fill(result, emptyNote(now() < Date.parse(link.expiresAt) ? "This code has been used" : "This code has expired", "Make a new one for another device."));
  }
  const dialog = openDialog("Pair a phone", el("div", "stack", field("The phone signs in as", role), result, problem, button("", "New code", renew)));
  const timer = setInterval(dropIfSpent, CHECK_MS);
  dialog.addEventListener("close", () => clearInterval(timer));
  renew();
}
