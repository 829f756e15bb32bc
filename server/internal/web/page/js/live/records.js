// A list that the server keeps. It is fetched again after each decision, and now and then for changes that have no event.

import { get, messageOf } from "./api.js";
import { changed, store } from "./store.js";

const GAP_MS = 1000;
const REFETCH_MS = 2000;
// A slow list rests for longer, so that an open tab cannot keep the hub busy.
const REST_FACTOR = 10;

/**
 * @template T
 * @param {string} path
 */
export function records(path) {
  let seen = -1;
  let fetchedAt = 0;
  let busy = false;
  const list = {
    /** @type {T[] | undefined} */
    items: undefined,
    problem: "",
    async freshen() {
      const began = performance.now();
      const current = seen === store.decisions && began - fetchedAt < REFETCH_MS;
      if (busy || current) return;
      busy = true;
      seen = store.decisions;
      fetchedAt = began;
      try {
        list.items = await get(path);
        list.problem = "";
      } catch (error) {
        list.problem = messageOf(error);
      }
      changed();
      const rest = list.problem ? 0 : REST_FACTOR * (performance.now() - began);
      setTimeout(() => {
        busy = false;
        changed();
      }, Math.max(GAP_MS, rest));
    },
  };
  return list;
}
