// Who the user is, and signing out.

/** @import { Session, SignInState } from "./types.js" */
import { acceptInvitation, signIn } from "./account/sign-in.js";
import { currentAddress } from "./lib/address.js";
import { isRefusal, request } from "./lib/api.js";
import { recall, remember } from "./lib/storage.js";

/** All tabs share one session, so each hears when another begins or ends it. */
const otherTabs = new BroadcastChannel("toolyard.session");

/**
 * Waits until the user is signed in, if they must be.
 * @returns {Promise<Session>}
 */
export async function startSession() {
  const { required } = await request("/assets/sign-in.json");
  if (!required) {
    remember("key", null);
    return { me: { auth: "none", caller: "", scopes: [] }, about: await request("/api/about") };
  }
  otherTabs.onmessage = ({ data }) => {
    if (data === "out") remember("key", null);
    location.reload();
  };
  addEventListener("hashchange", () => currentAddress().page === "invitation" && location.reload());
  const session = await enter();
  addEventListener("unauthorized", () => location.reload(), { once: true });
  return session;
}

export async function signOut() {
  remember("key", null);
  await request("/api/sign-out", { method: "POST" }).catch((error) => {
    if (!isRefusal(error)) throw error;
  });
  otherTabs.postMessage("out");
  location.replace("/");
}

/** @param {Session} session */
export function isAdmin({ me }) {
  return me.auth === "none" || me.scopes.includes("admin");
}

async function enter() {
  /** @type {SignInState} */
  let state = await request("/api/sign-in");
  const keyHasEnded = !state.signed_in && recall("key");
  if (keyHasEnded) {
    remember("key", null);
    state = await request("/api/sign-in");
  }
  const [{ page, item }, setOutFrom] = [currentAddress(), recall("set-out-from")];
  if (page === "invitation") {
    await acceptInvitation(item, state);
    history.replaceState(null, "", "/");
    otherTabs.postMessage("in");
  } else if (setOutFrom !== null) {
    remember("set-out-from", null);
    history.replaceState(null, "", `/${location.hash || setOutFrom}`);
    if (state.signed_in) otherTabs.postMessage("in");
  }
  if (page !== "invitation" && !state.signed_in) {
    await signIn(state, keyHasEnded ? "Your key has expired or been revoked. Sign in again." : "");
  }
  return { me: await request("/api/me"), about: await request("/api/about") };
}
