// A remote MCP server on the SDK's own transports, and an OAuth server for it with rotating refresh tokens.
import { hash, randomUUID } from "node:crypto";
import { json, text } from "node:stream/consumers";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { listen } from "../support/mcp.ts";

function serverOn(transport, remote) {
  const server = new McpServer({ name: "remote", version: "1" });
  const tools = {
    greet: () => "hello",
    whoami: ({ requestInfo }) => `you sent ${requestInfo.headers.authorization}`,
    vanish: () => new Promise(() => remote.server.closeAllConnections() ?? remote.sessions.clear()),
  };
  for (const [name, run] of Object.entries(tools))
    server.registerTool(name, {}, async (extra) => ({ content: [{ type: "text", text: await run(extra) }] }));
  return server.connect(transport);
}

/** `/mcp` is Streamable HTTP, and `/sse` the older transport. While `token` is set, it must be sent. */
export async function startRemote({ token = undefined, loginServer = undefined } = {}) {
  const state = { token, refreshToken: "", challenge: "", issued: [], sessions: new Map(), tokenEndpoint: undefined };
  const { server, url, host } = await listen(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, url);
    const answer = (body, status = 200, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    if (pathname === "/resource")
      return answer({ resource: `${url}/mcp`, authorization_servers: [loginServer ?? url] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      return answer({
        ...{ issuer: url, authorization_endpoint: `${url}/authorize`, registration_endpoint: `${url}/register` },
        ...{ token_endpoint: remote.tokenEndpoint ?? `${url}/token`, response_types_supported: ["code"] },
      });
    }
    if (pathname === "/register") return answer({ ...Object(await json(request)), client_id: "client" }, 201);
    if (pathname === "/authorize") {
      remote.challenge = query.get("code_challenge");
      return answer({}, 302, { location: `${query.get("redirect_uri")}?code=granted&state=${query.get("state")}` });
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(await text(request));
      const isProven = hash("sha256", form.get("code_verifier") ?? "", "base64url") === remote.challenge;
      if (!isProven && form.get("refresh_token") !== remote.refreshToken)
        return answer({ error: "invalid_grant" }, 400);
      [remote.token, remote.refreshToken] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
      remote.issued.push(remote.token, remote.refreshToken);
      return answer({ token_type: "Bearer", access_token: remote.token, refresh_token: remote.refreshToken });
    }
    if (remote.token && request.headers.authorization !== `Bearer ${remote.token}`)
      return answer({}, 401, { "www-authenticate": `Bearer resource_metadata="${url}/resource"` });

    if (pathname === "/sse") {
      if (request.method !== "GET") return answer({}, 405);
      const transport = new SSEServerTransport("/messages", response);
      remote.sessions.set(transport.sessionId, transport);
      return serverOn(transport, remote);
    }
    const id = query.get("sessionId") ?? request.headers["mcp-session-id"];
    const known = remote.sessions.get(id);
    if (id && !known) return answer({}, 404);
    if (pathname === "/messages") return known.handlePostMessage(request, response);
    const transport =
      known ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => void remote.sessions.set(made, transport),
      });
    if (!known) await serverOn(transport, remote);
    return transport.handleRequest(request, response);
  });
  const remote = { ...state, server, url, host };
  return remote;
}
