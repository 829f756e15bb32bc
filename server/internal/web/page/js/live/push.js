// This browser's subscription to the server's pushes.

import { get, send } from "./api.js";

const WORKER = "worker.js";

/** @type {Promise<ServiceWorkerRegistration> | undefined} */
let registering;

export const canPush = () => isSecureContext && "serviceWorker" in navigator && "PushManager" in window;

function registration() {
  // The one policy that the page may make. Whatever it is given, it names only the worker.
  registering ??= navigator.serviceWorker
    .register(window.trustedTypes?.createPolicy("worker", { createScriptURL: () => WORKER }).createScriptURL("") ?? WORKER)
    .then(() => navigator.serviceWorker.ready);
  return registering;
}

/** Asks for no worker, which a browser that never turned notifications on has no use for. */
const existing = async () => (canPush() ? navigator.serviceWorker.getRegistration() : undefined);

export const isSubscribed = async () => Boolean(await (await existing())?.pushManager.getSubscription());

/** @param {ArrayBuffer | null} key */
const base64url = (key) => btoa(String.fromCharCode(...new Uint8Array(key ?? []))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/**
 * Subscribes, or ties the subscription that there is to the present sign-in.
 * @returns {Promise<{id: string}>}
 */
export async function subscribe() {
  /** @type {{publicKey: string}} */
  const { publicKey } = await get("push");
  const { pushManager } = await registration();
  const earlier = await pushManager.getSubscription();
  if (earlier && base64url(earlier.options.applicationServerKey) !== publicKey) await earlier.unsubscribe();
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  return send("POST", "push/subscriptions", subscription.toJSON());
}

export async function unsubscribe() {
  const subscription = await (await existing())?.pushManager.getSubscription();
  if (!subscription) return;
  try {
    /** @type {{id: string}} */
    const { id } = await send("POST", "push/subscriptions", subscription.toJSON());
    await send("DELETE", `push/subscriptions/${id}`);
  } finally {
    await subscription.unsubscribe();
  }
}

/**
 * Closes the notifications of requests that have ended, in case their withdrawal did not arrive.
 * @param {(requestId: string) => boolean} hasEnded
 */
export async function closeNotifications(hasEnded) {
  for (const shown of (await (await existing())?.getNotifications()) ?? []) {
    if (shown.tag.startsWith("request-") && hasEnded(shown.tag.slice("request-".length))) shown.close();
  }
}

/** A subscription ends with its token, so each visit renews it. A tapped notification says where to go. */
export async function resumePush() {
  if (!canPush()) return;
  navigator.serviceWorker.onmessage = ({ data }) => (location.hash = data);
  if (await isSubscribed()) await subscribe();
}
