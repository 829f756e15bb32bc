// A list that the server keeps, fetched again after each decision.

import { get, messageOf } from "./api.js";
import { changed, store } from "./store.js";

const GAP_MS = 1000;
// A slow list rests for longer, so that an open tab cannot keep the hub busy.
const REST_FACTOR = 4;

/**
 * @template T
 * @param {string} path
 */
export function records(path) {
  let seen = -1;
  let busy = false;
  const list = {
    /** @type {T[] | undefined} */
    items: undefined,
    problem: "",
    async freshen() {
      if (busy || seen === store.decisions) return;
      busy = true;
      seen = store.decisions;
      const began = performance.now();
      try {
        list.items = await get(path);
        list.problem = "";
      } catch (error) {
        list.problem = messageOf(error);
        seen = -1;
      }
      changed();
      setTimeout(() => {
        busy = false;
        changed();
      }, Math.max(GAP_MS, REST_FACTOR * (performance.now() - began)));
    },
  };
  return list;
}
