// A server at a URL. Its requests go through the gate, which turns placeholders into keys and tokens.
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type Claw, ClawError, type InstanceConfig } from "claw/sdk";
import type { Meter } from "./meter.ts";

export type RemoteKind = "streamable-http" | "sse";

/** In the order of trying. The older transport is the fallback that the specification describes. */
export function remoteKinds({ transport, type }: InstanceConfig): RemoteKind[] {
  const named = String(transport ?? type ?? "");
  if (/sse/i.test(named)) return ["sse"];
  return /http/i.test(named) ? ["streamable-http"] : ["streamable-http", "sse"];
}

function loginNeeded({ name, headers }: InstanceConfig, status: number): ClawError {
  const hasKey = Object.values(headers).some((value) => value.includes("claw-placeholder-"));
  const what = status === 401 ? "needs a login" : "needs a login with more scopes";
  const login = `The owner can log in with \`claw mcp login ${name}\``;
  return new ClawError(
    "LOGIN_NEEDED",
    `The MCP server "${name}" ${hasKey ? "refused its key" : what} (HTTP ${status})`,
    hasKey ? `See \`claw secrets list --for mcp:${name}\`. ${login}` : login,
  );
}

function metered(response: Response, meter: Meter): Response {
  if (response.status !== 200 || !response.body) return response;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream): void {
      meter.countBytes(bytes.length);
      stream.enqueue(bytes);
    },
  });
  return new Response(response.body.pipeThrough(counter), response);
}

/** `onRefusal` hears what the SDK's event source would reduce to a text. */
function fetchFor(claw: Claw, config: InstanceConfig, meter: Meter, onRefusal: (error: Error) => void): FetchLike {
  function send(url: string | URL, init: RequestInit | undefined, token: string | null): Promise<Response> {
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(config.headers)) if (!headers.has(name)) headers.set(name, value);
    if (token) headers.set("authorization", `Bearer ${token}`);
    return fetch(url, { ...init, headers });
  }
  return async (url, init) => {
    let response = await send(url, init, await claw.oauthToken());
    for (let isRetry = false; ; isRetry = true) {
      const { status } = response;
      const challenge = response.headers.get("www-authenticate")?.slice(0, 8192) ?? "";
      if (status !== 401 && !(status === 403 && challenge.includes("insufficient_scope")))
        return metered(response, meter);
      await response.body?.cancel();
      const token = isRetry && status === 401 ? null : await claw.oauthToken({ status, challenge });
      if (!token) {
        const error = loginNeeded(config, status);
        onRefusal(error);
        throw error;
      }
      response = await send(url, init, token);
    }
  };
}

export function remoteTransport(
  kind: RemoteKind,
  claw: Claw,
  meter: Meter,
  onRefusal: (error: Error) => void,
): Transport {
  const config = claw.config as InstanceConfig;
  const url = new URL(config.url ?? "");
  const options = { fetch: fetchFor(claw, config, meter, kind === "sse" ? onRefusal : (): void => {}) };
  const transport: Transport =
    kind === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
  transport.onmessage = () => meter.countMessage();
  return transport;
}
