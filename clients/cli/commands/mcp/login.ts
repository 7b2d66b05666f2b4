// The first half of a login, which needs the owner. The core keeps the tokens, and renews them.

import { randomUUID } from "node:crypto";
import * as oauth from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed } from "@modelcontextprotocol/sdk/shared/auth.js";
import { checkResourceAllowed } from "@modelcontextprotocol/sdk/shared/auth-utils.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { EgressGate } from "../../../../core/host/egress/gate.ts";
import { readFound } from "../../../../core/host/found/store.ts";
import type { Home } from "../../../../core/host/home.ts";
import { type Login, readLogin, saveLogin } from "../../../../core/host/instances/login.ts";
import { fetchForLogin, renewLogin, withTokens } from "../../../../core/host/instances/oauth.ts";
import { AuditLog } from "../../../../core/policy/audit-log.ts";
import { isGranted } from "../../../../core/policy/egress.ts";
import type { Grant } from "../../../../core/policy/grant.ts";
import { targetOfUrl } from "../../../../core/policy/net-pattern.ts";
import { Scrubber } from "../../../../core/policy/scrub.ts";
import { recordDecision } from "../../../../registry/install/records.ts";
import { gatewayPortOf } from "../../../../registry/install/standalone-gate.ts";
import { ClawError, describeError } from "../../../../sdk/protocol/error.ts";
import { openHome } from "../../extensions.ts";
import { restartExtension } from "../../link.ts";
import { oneLine, print, warn } from "../../output.ts";
import { readValue } from "../../secret-input.ts";
import { refreshTools } from "../found-tools.ts";
import { openRedirect } from "./oauth-redirect.ts";
import { findServer, summarize } from "./servers.ts";

interface Options {
  scope?: string;
  clientId?: string;
  clientSecret?: boolean;
  clientCredentials?: boolean;
}

/** The entry's `oauth`, under the command line's options. */
interface Wishes extends Omit<Options, "clientSecret"> {
  redirectUrl?: string;
  clientMetadataUrl?: string;
  secret: string | undefined;
}

interface Attempt {
  gate: EgressGate;
  grant: Grant;
  fetchFn: FetchLike;
  server: Awaited<ReturnType<typeof oauth.discoverOAuthServerInfo>>;
  /** All but the client and its tokens. */
  login: Omit<Login, "client">;
}

const failed = (message: string, remedy?: string): ClawError => new ClawError("LOGIN_FAILED", message, remedy);

function gateOf(home: Home): EgressGate {
  const loaded = home.config.current();
  const port = gatewayPortOf(home);
  const { record: audit } = new AuditLog(home.db, (text) => text);
  return new EgressGate({ env: () => loaded.env, gatewayPort: () => port, scrubber: new Scrubber(), audit });
}

function clientOf(information: OAuthClientInformationMixed, { server }: Attempt): Login["client"] {
  const methods = server.authorizationServerMetadata?.token_endpoint_auth_methods_supported ?? [];
  const { client_id: id, client_secret: secret } = information;
  return { id, secret, method: oauth.selectClientAuthMethod(information, methods) };
}

async function asClient(attempt: Attempt, { clientId, secret }: Wishes): Promise<Login> {
  if (!clientId || !secret) throw failed("--client-credentials needs --client-id and --client-secret");
  const { gate, grant, server } = attempt;
  const client = clientOf({ client_id: clientId, client_secret: secret }, attempt);
  if (secret.includes("PRIVATE KEY-----")) client.method = "private_key_jwt";
  const issuer = server.authorizationServerMetadata?.issuer ?? server.authorizationServerUrl;
  const login = await renewLogin(gate, grant, { ...attempt.login, client, issuer, isOwnAccount: true });
  if (!login) throw failed("The login server refused that client");
  return login;
}

async function register(
  { server, fetchFn, login }: Attempt,
  wishes: Wishes,
  redirectUrl: string,
): Promise<OAuthClientInformationMixed> {
  const { authorizationServerUrl, authorizationServerMetadata: metadata } = server;
  if (wishes.clientId) return { client_id: wishes.clientId, client_secret: wishes.secret };
  if (wishes.clientMetadataUrl && metadata?.client_id_metadata_document_supported)
    return { client_id: wishes.clientMetadataUrl };
  if (metadata && !metadata.registration_endpoint)
    throw failed("Its login server registers no clients by itself", "Register one there, and give --client-id");
  const methods = metadata?.token_endpoint_auth_methods_supported ?? ["none"];
  const clientMetadata = {
    client_name: "claw",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((each) =>
      methods.includes(each),
    ),
  };
  return oauth.registerClient(authorizationServerUrl, { metadata, clientMetadata, scope: login.scope, fetchFn });
}

async function inBrowser(attempt: Attempt, wishes: Wishes): Promise<Login> {
  const { grant, server, fetchFn, login } = attempt;
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = server;
  const redirect = await openRedirect(wishes.redirectUrl);
  try {
    const clientInformation = await register(attempt, wishes, redirect.url);
    const common = { metadata, clientInformation, resource: login.resource };
    const state = randomUUID();
    // Some servers give a refresh token only for this scope.
    const isOffline = login.scope && metadata?.scopes_supported?.includes("offline_access");
    const scope = isOffline ? unite(login.scope, "offline_access") : login.scope;
    const started = await oauth.startAuthorization(issuer, { ...common, redirectUrl: redirect.url, scope, state });
    const page = started.authorizationUrl;
    if (page.protocol !== "https:" && !(page.protocol === "http:" && isGranted(grant, targetOfUrl(page))))
      throw failed(`Its login page, at ${page.protocol}//${page.host}, is neither on https nor at a granted host`);
    print(`To log in, open:\n\n  ${page.href}\n`);
    print("If that browser is on another machine, it ends on a page that cannot load. Paste that page's address here.");
    const answer = await redirect.answer(state);
    if (metadata && (answer.get("iss") ?? metadata.issuer) !== metadata.issuer)
      throw failed("The answer came from another login server than the one that was asked");
    const code = { authorizationCode: answer.get("code") ?? "", codeVerifier: started.codeVerifier };
    const tokens = await oauth.exchangeAuthorization(issuer, {
      ...common,
      ...code,
      redirectUri: redirect.url,
      fetchFn,
    });
    return withTokens({ ...login, client: clientOf(clientInformation, attempt) }, tokens);
  } finally {
    redirect.close();
  }
}

const unite = (...scopes: (string | undefined)[]): string | undefined =>
  [...new Set(scopes.flatMap((each) => each?.split(/\s+/) ?? []))].join(" ").trim() || undefined;

export async function login(name: string, { clientSecret, ...options }: Options): Promise<void> {
  const home = openHome();
  const instance = findServer(home, name);
  const { principal, source, entry } = instance;
  const grant = home.catalogue().enabled.get(principal)?.grant;
  if (!grant) throw failed(`${principal} is not in use: ${instance.reason}`);
  if (!entry?.url)
    throw failed(`${principal} is a program, and has no OAuth login`, "Give it its key with `claw secrets set`");
  const secret = clientSecret ? await readValue("the client's secret") : undefined;
  // Its refusal says where to log in, and for which scopes.
  if (readFound(home.db, instance).challenge === undefined) await refreshTools(principal);
  const headers = { "www-authenticate": readFound(home.db, instance).challenge ?? "" };
  const { resourceMetadataUrl, scope: needed } = oauth.extractWWWAuthenticateParams(new Response(null, { headers }));

  const gate = gateOf(home);
  let refusal: unknown;
  const fetchFn: FetchLike = (url, init) =>
    fetchForLogin(gate, grant, new Request(url, init)).catch((error) => {
      refusal ??= error;
      throw error;
    });
  try {
    const serverUrl = entry.url.replace(/[?#].*/, "");
    const server = await oauth.discoverOAuthServerInfo(serverUrl, { resourceMetadataUrl, fetchFn });
    // The SDK would go on with a guess.
    if (refusal) throw refusal;
    const { resource, scopes_supported: offered } = server.resourceMetadata ?? {};
    if (resource && !checkResourceAllowed({ requestedResource: serverUrl, configuredResource: resource }))
      throw failed(`It asks for a token that is meant for another server, ${resource}`);
    const tokenEndpoint =
      server.authorizationServerMetadata?.token_endpoint ?? new URL("/token", server.authorizationServerUrl).href;
    const earlier = readLogin(instance, home.secrets);
    const wishes: Wishes = { ...Object(entry.oauth), ...options, secret };
    if (earlier?.tokenEndpoint === tokenEndpoint && earlier.client.id === wishes.clientId)
      wishes.secret ??= earlier.client.secret;
    const scope = options.scope ?? unite(wishes.scope, earlier?.scope, needed) ?? unite(...(offered ?? []));
    const attempt = {
      gate,
      grant,
      fetchFn,
      server,
      login: { source, accessToken: "", scope, resource, tokenEndpoint },
    };
    saveLogin(principal, await (options.clientCredentials ? asClient : inBrowser)(attempt, wishes), home.secrets);
  } catch (error) {
    throw failed(oneLine(`Cannot log in to ${principal}: ${describeError(error)}`, 1000));
  } finally {
    gate.close();
  }
  recordDecision(home, principal, "mcp.login", source);
  print(`Logged in to ${principal}`);
  await restartExtension(principal);
  const problem = await refreshTools(principal);
  if (problem) warn(problem);
  else print(`${instance.name} has ${summarize(openHome(), instance).tools.length} tools`);
}
