// A real OpenID provider with two clients. Its login form takes the claims of whoever is to be signed in, as JSON.
// Their field "wrong" replaces claims in the finished ID token, which is then signed again.
//
// It needs TLS_CERT, TLS_KEY and REDIRECT_URI, takes HOST, PORT and ISSUER, and prints its issuer once it listens.

import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { Provider } from "oidc-provider";

const { env } = process;
const server = createServer({ cert: env.TLS_CERT, key: env.TLS_KEY }).listen(Number(env.PORT ?? 0), env.HOST ?? "127.0.0.1");
await once(server, "listening");
const issuer = env.ISSUER ?? `https://localhost:${server.address().port}`;

/** @type {Map<string, Record<string, unknown>>} */
const accounts = new Map();
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  clients: ["drover", "other"].map((id) => ({ client_id: id, client_secret: `${id}-secret`, redirect_uris: [env.REDIRECT_URI] })),
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  ttl: { AccessToken: 600, AuthorizationCode: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...accounts.get(sub), sub }) }),
});

provider.use(async (ctx, next) => {
  if (!ctx.path.startsWith("/interaction/")) return next();
  const { params } = await provider.interactionDetails(ctx.req, ctx.res);
  if (ctx.method === "GET") {
    ctx.body = '<!doctype html><form method="post"><input name="claims"><button>Log in</button></form>';
    return;
  }
  const accountId = randomUUID();
  accounts.set(accountId, JSON.parse(new URLSearchParams(await text(ctx.req)).get("claims")));
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  ctx.status = 303;
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, { login: { accountId }, consent: { grantId: await grant.save() } }));
});

provider.use(async (ctx, next) => {
  // Without its own session it asks each time, so one browser can be several people in turn.
  ctx.req.headers.cookie = ctx.get("cookie").replaceAll(/\b_session[^;]*/g, "");
  await next();
  if (!ctx.body?.id_token) return;
  const [header, payload] = ctx.body.id_token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url").toString());
  const { wrong } = accounts.get(claims.sub);
  if (!wrong) return;
  const signed = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...wrong })).toString("base64url")}`;
  ctx.body.id_token = `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
});

server.on("request", provider.callback());
console.log(issuer);
