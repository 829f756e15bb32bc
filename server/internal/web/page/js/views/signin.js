// The page for a browser that is not signed in.

import { attempts, field, form } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { send } from "../live/api.js";
import { capitalised } from "../text/format.js";

/**
 * @param {string} why what went wrong, or ""
 * @param {() => void} done
 */
export function signInView(why, done) {
  const secret = el("input", { type: "password", name: "secret", required: true, autocomplete: "off" });
  const { problem, run } = attempts();
  fill(problem, capitalised(why));
  async function submit() {
    const [token, code] = secret.value.trim().split("#signin=");
    await send("POST", "signin", code ? { code } : { token });
    done();
  }
  return el("main", "signin panel stack",
    el("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
    el("h1", {}, "Sign in to supermux"),
    el("p", "plain", "Open the link that ", el("code", {}, "supermux serve"), " printed, or scan a code from Pair a phone. Each works once."),
    form("stack", () => run(submit), field("Or paste a link or a token", secret), problem, el("button", "button primary", "Sign in")));
}
