import type { Endpoint, ModelFailure } from "../protocol/conversation.ts";
import { describeError, errorCode } from "../protocol/error.ts";
import { ModelError } from "./failure.ts";

const MAX_CLIENTS = 16;

/** Classifies anything thrown that is not an error from the service. A refusal by claw's gate is final. */
export function transportFailure(error: unknown): ModelFailure {
  const cause = error instanceof Error && error.cause instanceof ModelError ? error.cause : error;
  if (cause instanceof ModelError) return cause.failure;
  const code = errorCode(error) ?? "";
  const isRefusal = /^(EGRESS|SECRET)_/.test(code) && code !== "EGRESS_FAILED";
  return { kind: isRefusal ? "invalid" : "network", message: describeError(error) };
}

/** Text that was clipped inside an emoji keeps half of it, and services then refuse the whole request. */
function mendSurrogates(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f]..)/g, (found) => (found.length === 2 ? found : "\ufffd"));
}

/** The `fetch` to give a vendor's client. Pass what the client then throws to `transportFailure`. */
export async function modelFetch(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const body = typeof init.body === "string" ? mendSurrogates(init.body) : init.body;
  const response = await fetch(url, { ...init, body }).catch((error: unknown) => {
    throw new ModelError(transportFailure(error));
  });
  if (response.ok && response.headers.get("content-type")?.startsWith("text/html")) {
    await response.body?.cancel();
    throw new ModelError({ kind: "notFound", message: `${url} is a web page, not a model API. Check the base URL` });
  }
  return response;
}

/** Makes a client once for each endpoint. */
export function reuseClients<Client>(create: (endpoint: Endpoint) => Client): (endpoint: Endpoint) => Client {
  const clients = new Map<string, Client>();
  return (endpoint) => {
    const key = JSON.stringify([endpoint.baseUrl, endpoint.apiKey, endpoint.headers]);
    const client = clients.get(key) ?? create(endpoint);
    if (clients.size >= MAX_CLIENTS) clients.clear();
    clients.set(key, client);
    return client;
  };
}

/** An error response. `body` is its JSON, if it has any. */
export interface ErrorResponse<Body> {
  status: number;
  headers: Headers;
  body: Body | undefined;
  text: string;
}

/** For an API with no library: a POST of `json`, or without it a GET. An error response is thrown as `explain` says. */
export async function callService<Body>(
  url: string,
  { headers, json, signal }: { headers: Record<string, string>; json?: object | undefined; signal: AbortSignal },
  explain: (refusal: ErrorResponse<Body>) => ModelFailure,
): Promise<Response> {
  const post = json && {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(json),
  };
  const response = await modelFetch(url, { headers, signal, ...post });
  if (response.ok) return response;
  const text = (await response.text()) || response.statusText;
  let body: Body | undefined;
  try {
    body = JSON.parse(text) ?? undefined;
  } catch {
    // A proxy's page, for which the status must speak.
  }
  throw new ModelError(explain({ status: response.status, headers: response.headers, body, text }));
}

/** A response's text, as it arrives. */
export async function* textPieces({ body }: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const bytes of body ?? []) yield decoder.decode(bytes, { stream: true });
}
