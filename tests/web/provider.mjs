// A real OpenID provider on loopback. POST /script says who signs in next, and how their token is to be spoilt.
import { createSign, generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const { default: Provider } = await import(createRequire(import.meta.url).resolve("oidc-provider"));
const port = Number(process.argv[2]);
let script, key, provider;

function newKey() {
  return { kid: randomUUID(), secret: generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey };
}

function spoilt(token) {
  const [head, body] = token.split(".");
  const claims = { ...JSON.parse(Buffer.from(body, "base64url")), ...script.claims };
  const signed = `${head}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  return `${signed}.${createSign("sha256").update(signed).sign((script.forged ? newKey() : key).secret, "base64url")}`;
}

function start() {
  key = newKey();
  provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [
      {
        client_id: "glasstree",
        client_secret: "secret",
        redirect_uris: [script?.returnTo ?? "http://localhost/sign-in/return"],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    issueRefreshToken: () => !script.once,
    rotateRefreshToken: true,
    jwks: { keys: [{ ...key.secret.export({ format: "jwk" }), kid: key.kid }] },
    pkce: { required: () => true },
    claims: { openid: ["sub"], profile: ["name", "groups"], email: ["email"] },
    conformIdTokenClaims: false,
    features: {
      devInteractions: { enabled: false },
      rpInitiatedLogout: {
        logoutSource: (context, form) => {
          context.body = `<!doctype html>${form}<button form="op.logoutForm" name="logout" value="yes">Leave</button>`;
        },
        postLogoutSuccessSource: (context) => (context.body = "<!doctype html><main>You have left.</main>"),
      },
    },
    findAccount: (_, sub) => (script.closed ? undefined : { accountId: sub, claims: () => script.person }),
  });
  provider.use(async (context, next) => {
    await next();
    if (context.body?.id_token && (script.claims || script.forged)) context.body.id_token = spoilt(context.body.id_token);
  });
}

start();
createServer(async (request, response) => {
  if (request.url === "/script") {
    script = await json(request);
    if (script.rotate) start();
    return response.end();
  }
  if (script.down) return request.socket.destroy();
  if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
  if (script.denied) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId: script.person.sub, clientId: "glasstree" });
  grant.addOIDCScope("openid profile email");
  const result = { login: { accountId: script.person.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}).listen(port, "127.0.0.1");
