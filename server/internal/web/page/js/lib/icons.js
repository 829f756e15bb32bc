// Line icons on a 20 by 20 grid. They only decorate: words always go with them.

const PATHS = {
  alert: "M10 3.2 2.6 16.2h14.8zM10 8.2v3.6M10 14v.01",
  bell: "M4.5 14.5c1-1.2 1.3-2.6 1.3-6a4.2 4.2 0 0 1 8.4 0c0 3.4.3 4.8 1.3 6zM8.5 17h3",
  check: "m4.5 10.5 3.6 3.6 7.4-8",
  chevron: "m8 5 5 5-5 5",
  clock: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6.2V10l2.5 1.6",
  cross: "m5.5 5.5 9 9m0-9-9 9",
  dash: "M5.5 10h9",
  folder: "M3 6a1.5 1.5 0 0 1 1.5-1.5H8l1.7 2h5.8A1.5 1.5 0 0 1 17 8v6a1.5 1.5 0 0 1-1.5 1.5h-11A1.5 1.5 0 0 1 3 14z",
  leave: "M8 4H5a1 1 0 0 0-1 1v10a1 1 0 0 0 1 1h3M13 6.5l3.5 3.5-3.5 3.5M8.5 10h8",
  lock: "M5 9h10v7.5H5zM7 9V6.5a3 3 0 0 1 6 0V9",
  phone: "M7.5 2.5h5A1.5 1.5 0 0 1 14 4v12a1.5 1.5 0 0 1-1.5 1.5h-5A1.5 1.5 0 0 1 6 16V4a1.5 1.5 0 0 1 1.5-1.5zM9.3 14.8h1.4",
  plus: "M10 4.5v11M4.5 10h11",
  shield: "M10 2.6 4 4.8v4.7c0 3.7 2.4 6.4 6 7.9 3.6-1.5 6-4.2 6-7.9V4.8zM10 6.8v3.6M10 13v.01",
  stop: "M6.5 5.5h7a1 1 0 0 1 1 1v7a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1v-7a1 1 0 0 1 1-1z",
};

/** @typedef {keyof typeof PATHS} IconName */

/**
 * @param {string} outline the path's data
 * @param {number} size the side of its grid
 * @param {string} className
 */
export function drawing(outline, size, className) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  const path = document.createElementNS(namespace, "path");
  path.setAttribute("d", outline);
  svg.setAttribute("viewBox", `0 0 ${size} ${size}`);
  svg.setAttribute("class", className);
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}

/** @param {IconName} name */
export const icon = (name) => drawing(PATHS[name], 20, `icon icon-${name}`);
