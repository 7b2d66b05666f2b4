// One HTTP request from a container, and its answer. Redirects are the client's to follow, so each comes through anew.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { pipeline } from "node:stream/promises";
import { grantCommand, isGranted, isSameHost } from "../../policy/egress.ts";
import type { Grant } from "../../policy/grant.ts";
import { canonicalHost, formatTarget, type Target, targetOfUrl } from "../../policy/net-pattern.ts";
import { Scrubber } from "../../policy/scrub.ts";
import { boundTo, HTTP_REQUEST } from "../../policy/secret-placement.ts";
import { deny } from "../../policy/verdict.ts";
import { badRequest, networkFailure } from "../egress/failure.ts";
import type { Outgoing } from "../egress/http-pool.ts";
import { METHOD_OVERRIDE, parseHeaders, parseMethod, parseUrl } from "../egress/request.ts";
import { decodedBody, readableEncodings, relay, scrubbedHeaders } from "../egress/response.ts";
import type { Client } from "./client.ts";

/** A larger body is streamed, and no secret goes into it. */
const MAX_HELD_BYTES = 1024 * 1024;
const LOGIN_PLACEHOLDER = "claw-placeholder-registry";

export function headerList({ rawHeaders }: IncomingMessage): [string, string][] {
  return rawHeaders.flatMap((name, index) => (index % 2 ? [] : [[name, rawHeaders[index + 1] ?? ""]]));
}

/** Where a request goes: along its tunnel if it is in one, else to the whole URL that it names. */
export function addressOf(client: Client, request: IncomingMessage, tunnel?: Target): { target: Target; url: URL } {
  const { url: written = "", headers } = request;
  const origin = tunnel && written.startsWith("/") ? `http${tunnel.tls ? "s" : ""}://${formatTarget(tunnel)}` : "";
  const url = parseUrl(origin + written, ["http:", "https:", "ws:", "wss:"]);
  const target = tunnel ?? targetOfUrl(url);
  for (const named of [url.host, headers.host ?? url.host]) {
    const [, host = named, port = target.port] = /^(.*):(\d+)$/.exec(named) ?? [];
    if (isSameHost(canonicalHost(host), target.host) && Number(port) === target.port) continue;
    const message = `A request on a connection to ${formatTarget(target)} names another host`;
    client.refuse(target, deny("EGRESS_HOST_MISMATCH", message, "Connect to the host that you mean"));
  }
  return { target, url };
}

/** Like `admit`, for what is more than a read. Nobody is asked about a registry: publishing takes a grant. */
export async function admitWriter(client: Client, target: Target): Promise<void> {
  const grant = client.grant();
  if (!client.isRegistry(target) || isGranted(grant, target)) return client.admit(target);
  const message = `${grant.principal} may only download from ${formatTarget(target)}: GET or HEAD, with no body`;
  client.refuse(target, deny("PACKAGES_READ_ONLY", message, grantCommand(grant, target.host, target.port)));
}

function hasBody({ headers }: IncomingMessage): boolean {
  return headers["transfer-encoding"] !== undefined || Number(headers["content-length"] ?? 0) > 0;
}

/** The grant under which a registry is read. Adds the owner's login to `headers`, if one belongs to this URL. */
function readerGrant(client: Client, target: Target, url: URL, headers: Map<string, string>): Grant {
  const { net, logins } = client.shared.registries();
  const grant = client.grant();
  const isPlain = !/\.\.[/\\;]|%/.test(`${percentDecode(url.pathname)}/`);
  const own = logins.filter(({ prefix }) => prefix.startsWith(`${url.origin}/`));
  const login = isPlain && !headers.has("authorization") && own.find(({ prefix }) => url.href.startsWith(prefix));
  if (login) headers.set("authorization", `Basic ${LOGIN_PLACEHOLDER}-${own.indexOf(login)}.`);
  const secrets = own.map((each, index) => ({
    name: "REGISTRY_LOGIN",
    placeholder: `${LOGIN_PLACEHOLDER}-${index}.`,
    hosts: [formatTarget(target)],
    // One that the client wrote itself, for some other path, has no place.
    in: each === login ? "header:authorization" : "no request outside the registry's URL",
    value: async () => each.basic,
  }));
  return { ...grant, net: [...grant.net, ...net], secrets: [...grant.secrets, ...secrets] };
}

/** Holds a small body whole. One of unknown length is waited for only if a secret may have to go into it. */
async function readBody(request: IncomingMessage, mayHoldSecret: boolean): Promise<Pick<Outgoing, "body" | "rest">> {
  const { "content-length": length, "transfer-encoding": coding } = request.headers;
  if (coding !== undefined && coding.toLowerCase() !== "chunked") throw badRequest("Only chunked bodies are carried");
  if (coding === undefined && length === undefined) return {};
  if (coding ? !mayHoldSecret : Number(length) > MAX_HELD_BYTES) return { rest: request };
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_HELD_BYTES) break;
  }
  if (size <= MAX_HELD_BYTES) return { body: Buffer.concat(chunks) };
  request.unshift(Buffer.concat(chunks));
  return { rest: request };
}

export async function exchange(
  client: Client,
  request: IncomingMessage,
  response: ServerResponse,
  tunnel: Target | undefined,
): Promise<void> {
  const { dialer, pool, secrets, scrubber } = client.shared.gate.parts;
  const signal = client.closed;
  const { target, url } = addressOf(client, request, tunnel);
  const method = parseMethod(request.method ?? "");
  const headers = parseHeaders(headerList(request));
  const { "content-length": length, "accept-encoding": encodings = "identity" } = request.headers;
  const isRead =
    ["GET", "HEAD"].includes(method) &&
    !hasBody(request) &&
    ![...headers.keys()].some((it) => METHOD_OVERRIDE.test(it));
  const readsRegistry = isRead && client.isRegistry(target);
  if (!readsRegistry) {
    await admitWriter(client, target);
    // The path is sent as it was written, and dots could hide a part of it from the parsed address.
    const isAsParsed = request.url === url.href || request.url === url.pathname + url.search;
    // The gate leaves that header out of `headers`, and below may pass it on as it was written.
    const sent = new Map(headers).set("accept-encoding", encodings);
    await client.clear(target, { url, method, headers: sent, hasBody: hasBody(request) || !isAsParsed });
  }
  const held = readsRegistry ? readerGrant(client, target, url, headers) : client.grant();
  const route = await dialer.check(held, target, signal);

  const placeSecrets = readsRegistry ? undefined : client.shared.caller.placeSecrets;
  const mayHoldSecret = boundTo(held, target).some((binding) => binding.in.startsWith("body:"));
  const { body, rest } = await readBody(request, mayHoldSecret);
  const further = await placeSecrets?.(target, { path: url.pathname + url.search, headers, body }, signal);
  const grant = further?.length ? { ...held, secrets: [...further, ...held.secrets] } : held;
  // A host that was once given a secret may send it back at any time.
  const isScrubbed = placeSecrets !== undefined || boundTo(grant, target).length > 0;
  if (rest && length) headers.set("content-length", length);
  headers.set("accept-encoding", isScrubbed ? readableEncodings(headers) : encodings);
  // A secret's place is judged on the path with its dots resolved. Elsewhere a signature may cover the very bytes.
  const path = isScrubbed ? url.pathname + url.search : (request.url ?? "").replace(/^(\w+:\/\/[^/?]*)?\/?/, "/");
  const { message, used } = await secrets.swap(grant, target, HTTP_REQUEST, { path, headers, body });
  const scrub = isScrubbed ? await secrets.scrubFrom(grant, target, used) : undefined;

  let answer: IncomingMessage | undefined;
  try {
    answer = await pool.send(route, method, { ...message, rest }, signal);
    const { statusCode = 502, statusMessage = "" } = answer;
    if (answer.headers.location) client.watch(held)?.redirected(url, answer.headers.location);
    if (!scrub) {
      response.writeHead(statusCode, statusMessage, scrubbedHeaders(answer, false, new Scrubber()).flat());
      response.flushHeaders();
      return await pipeline(answer, response);
    }
    const decoded = decodedBody(answer, method);
    const head = scrubbedHeaders(answer, decoded !== answer, scrubber)
      // Scrubbing changes the length.
      .filter(([name]) => name !== "content-length" || method === "HEAD")
      .map(([name, value]) => [name, name === "location" ? secrets.restore(answer?.headers[name] ?? "", used) : value]);
    response.writeHead(statusCode, scrubber.text(statusMessage), head.flat()).flushHeaders();
    await relay(decoded, scrub, signal, async (bytes) => {
      if (!response.write(bytes)) await once(response, "drain", { signal });
    });
    response.end();
  } catch (error) {
    throw networkFailure(target, error);
  } finally {
    answer?.destroy();
  }
}
