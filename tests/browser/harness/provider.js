// A real OpenID provider, with a sign-in form that asks for an account's name alone.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const CLIENT = { client_id: "toolyard", client_secret: "a secret with + and %" };
const FORM = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
  <form method="post"><label>Account <input name="account"></label><button>Go on</button></form>`;

/** `accounts` maps a subject to its claims, and may change. Call `serve` with the page's address. */
export async function startProvider(accounts) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  // To a browser this is another site than Toolyard's 127.0.0.1.
  const issuer = `http://localhost:${server.address().port}`;
  const settings = {
    TOOLYARD_OIDC_ISSUER: issuer,
    TOOLYARD_OIDC_CLIENT_ID: CLIENT.client_id,
    TOOLYARD_OIDC_CLIENT_SECRET: CLIENT.client_secret,
  };

  function serve(page) {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const provider = new Provider(issuer, {
      clients: [{ ...CLIENT, redirect_uris: [`${page}/api/sign-in/callback`] }],
      claims: { profile: ["name"], email: ["email", "email_verified"], groups: ["groups"] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      jwks: { keys: [privateKey.export({ format: "jwk" })] },
      cookies: { keys: ["for these tests"] },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    });
    const endpoints = provider.callback();
    server.on("request", async (request, response) => {
      if (!request.url.startsWith("/interaction/")) return endpoints(request, response);
      if (request.method === "GET") {
        return response.setHeader("content-type", "text/html").end(FORM);
      }
      const accountId = new URLSearchParams(await text(request)).get("account");
      const { params } = await provider.interactionDetails(request, response);
      const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
      grant.addOIDCScope(params.scope);
      const result = { login: { accountId }, consent: { grantId: await grant.save() } };
      await provider.interactionFinished(request, response, result);
    });
  }

  return { issuer, settings, serve };
}
