// The service worker. It shows the server's pushes while no page is open, and does nothing else:
// it caches nothing, since a page from a cache would show requests that are no longer there.

/** @typedef {{tag: string, title?: string, body?: string, url?: string, withdraw?: boolean}} Notice */

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

/** @param {Notice} notice */
async function show({ tag, title = "No longer waiting", body, url, withdraw }) {
  // Browsers end a subscription whose pushes show nothing, so a withdrawal is shown too, silently, and then closed.
  const options = { body, tag, data: url, icon: "icon-512.png", silent: withdraw, renotify: !withdraw };
  await worker.registration.showNotification(title, options);
  if (withdraw) for (const shown of await worker.registration.getNotifications({ tag })) shown.close();
}

/** @param {string} fragment */
async function openPage(fragment) {
  const [page] = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!page) return void (await worker.clients.openWindow(`./${fragment}`));
  page.postMessage(fragment);
  await page.focus().catch(() => {}); // the page has still gone to the right place
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPage(event.notification.data ?? ""));
});
