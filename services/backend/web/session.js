// Who the user is, and signing out.

/** @import { Session, SignInState } from "./types.js" */
import { acceptInvitation, signIn } from "./account/sign-in.js";
import { currentAddress } from "./lib/address.js";
import { isRefusal, request } from "./lib/api.js";
import { handOver, ownerOf, recall, remember } from "./lib/storage.js";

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
  // A browser has one user at a time. This tab may have been away when they changed.
  let owner = ownerOf("localStorage");
  let isSignedIn = false;
  handOver("sessionStorage", owner ?? "", "set-out-from");
  function checkOwner() {
    if (ownerOf("localStorage") !== owner) startAnew(isSignedIn ? "/" : location.href);
  }
  for (const event of ["storage", "pageshow", "visibilitychange"]) {
    addEventListener(event, checkOwner);
  }
  addEventListener("hashchange", () => currentAddress().page === "invitation" && location.reload());
  const session = await enter();
  giveStorageTo(session.me.person ? `person:${session.me.person}` : `key:${session.me.caller}`);
  [owner, isSignedIn] = [ownerOf("localStorage"), true];
  addEventListener("unauthorized", () => startAnew(location.href), { once: true });
  return session;
}

export async function signOut() {
  remember("key", null);
  await request("/api/sign-out", { method: "POST" }).catch((error) => {
    if (!isRefusal(error)) throw error;
  });
  giveStorageTo("");
  startAnew("/");
}

/** @param {Session} session */
export function isAdmin({ me }) {
  return me.auth === "none" || me.scopes.includes("admin");
}

/** @param {string} owner */
function giveStorageTo(owner) {
  handOver("sessionStorage", owner, "key");
  handOver("localStorage", owner, "key");
}

/**
 * Nothing of the last user's stays in view, however long the new page takes.
 * @param {string} address
 */
function startAnew(address) {
  document.body.replaceChildren();
  history.replaceState(null, "", address);
  location.reload();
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
  } else if (setOutFrom !== null) {
    remember("set-out-from", null);
    history.replaceState(null, "", `/${location.hash || setOutFrom}`);
  }
  if (page !== "invitation" && !state.signed_in) {
    await signIn(state, keyHasEnded ? "Your key has expired or been revoked. Sign in again." : "");
  }
  return { me: await request("/api/me"), about: await request("/api/about") };
}
