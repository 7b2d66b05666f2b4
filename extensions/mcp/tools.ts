// A server's tools, and four more that reach its resources and prompts.
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import {
  CallToolResultSchema,
  ErrorCode,
  McpError,
  PaginatedResultSchema,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { ClawError, type FoundTool, type InstanceConfig, type ToolCall, type ToolResult } from "claw/sdk";
import { NO_TIMEOUT } from "./connection.ts";
import { ofBlock, ofResource, ofToolResult, text, toResult } from "./content.ts";

export interface ServerTool extends FoundTool {
  call(client: Client, args: Record<string, unknown>, call: ToolCall): Promise<ToolResult>;
}

const MAX_PAGES = 2000;
const MAX_ITEMS = 20_000;
const MAX_TOOLS = 2000;
const MAX_DESCRIPTION_CHARS = 32_000;
const NO_PARAMETERS = { type: "object", properties: {} };

function optionsFor({ signal, progress }: ToolCall): RequestOptions {
  return {
    signal,
    timeout: NO_TIMEOUT,
    onprogress: ({ message, progress: done, total }) =>
      progress([total === undefined ? done : `${done}/${total}`, message?.slice(0, 1000)].join(" ").trim()),
  };
}

/** Every page of a list. Its items are not checked here, so that one odd item does not cost the rest. */
async function allPages(client: Client, method: string, key: string, options: RequestOptions): Promise<unknown[]> {
  const items: unknown[] = [];
  const cursors = new Set<string>();
  for (let params = {}; cursors.size < MAX_PAGES && items.length < MAX_ITEMS; ) {
    const page = await client.request({ method, params }, PaginatedResultSchema, options).catch((error) => {
      if (error instanceof McpError && error.code === ErrorCode.MethodNotFound) return undefined;
      throw error;
    });
    for (const item of Array.isArray(page?.[key]) ? page[key] : []) items.push(item);
    if (!page?.nextCursor || cursors.has(page.nextCursor)) return items;
    cursors.add(page.nextCursor);
    params = { cursor: page.nextCursor };
  }
  throw new ClawError("SERVER_FAILED", `The MCP server's answer to ${method} has no end`);
}

async function callTool(client: Client, tool: Tool, args: object, options: RequestOptions): Promise<ToolResult> {
  const request = { method: "tools/call", params: { name: tool.name, arguments: args } };
  if (tool.execution?.taskSupport !== "required")
    return ofToolResult(await client.request(request, CallToolResultSchema, options));
  const { tasks } = client.experimental;
  for await (const news of tasks.requestStream(request, CallToolResultSchema, { ...options, task: {} })) {
    if (news.type === "result") return ofToolResult(news.result);
    if (news.type === "error") throw news.error;
    const { taskId, status, statusMessage } = news.task;
    options.onprogress?.({ progress: 0, message: statusMessage ?? status });
    if (news.type === "taskCreated")
      options.signal?.addEventListener("abort", () => tasks.cancelTask(taskId).catch(() => {}));
  }
  throw new ClawError("SERVER_FAILED", "The MCP server's task ended with no result");
}

function ofServer(item: unknown): ServerTool[] {
  const tool: Tool = Object(item);
  if (typeof tool.name !== "string" || tool.name === "" || tool.name.length > 1000) return [];
  return [
    {
      name: tool.name,
      description: String(tool.description ?? tool.title ?? "").slice(0, MAX_DESCRIPTION_CHARS),
      parameters: { ...Object(tool.inputSchema), type: "object" },
      call: (client, args, call) => callTool(client, tool, args, optionsFor(call)),
    },
  ];
}

const rows = (items: unknown[]): ToolResult =>
  toResult([text(items.map((item) => JSON.stringify(item)).join("\n") || "There are none.")]);

const RESOURCE_TOOLS: ServerTool[] = [
  {
    name: "resources_list",
    description: "List this server's resources, and the templates for more URIs",
    parameters: NO_PARAMETERS,
    call: async (client, _args, call) =>
      rows([
        ...(await allPages(client, "resources/list", "resources", optionsFor(call))),
        ...(await allPages(client, "resources/templates/list", "resourceTemplates", optionsFor(call))),
      ]),
  },
  {
    name: "resources_read",
    description: "Read one of this server's resources",
    parameters: { type: "object", properties: { uri: { type: "string" } }, required: ["uri"] },
    call: async (client, { uri }, call) =>
      toResult((await client.readResource({ uri: String(uri) }, optionsFor(call))).contents.map(ofResource)),
  },
];

const PROMPT_TOOLS: ServerTool[] = [
  {
    name: "prompts_list",
    description: "List this server's prompts, with their arguments",
    parameters: NO_PARAMETERS,
    call: async (client, _args, call) => rows(await allPages(client, "prompts/list", "prompts", optionsFor(call))),
  },
  {
    name: "prompts_get",
    description: "Get one of this server's prompts, filled in",
    parameters: {
      type: "object",
      properties: { name: { type: "string" }, arguments: { type: "object", additionalProperties: { type: "string" } } },
      required: ["name"],
    },
    async call(client, { name, arguments: given = {} }, call) {
      const filled = Object.fromEntries(Object.entries(Object(given)).map(([key, value]) => [key, String(value)]));
      const prompt = await client.getPrompt({ name: String(name), arguments: filled }, optionsFor(call));
      const messages = prompt.messages.flatMap(({ role, content }) => [text(`${role}:`), ofBlock(content)]);
      return toResult([...(prompt.description ? [text(prompt.description)] : []), ...messages]);
    },
  },
];

function passesFilter(name: string, { include, exclude }: { include?: string[]; exclude?: string[] }): boolean {
  const isNamed = (patterns: string[] = []): boolean =>
    patterns.some((pattern) => new RegExp(`^${pattern.split(/\*+/).map(RegExp.escape).join(".*")}$`).test(name));
  return (!include?.length || isNamed(include)) && !isNamed(exclude);
}

export async function listTools(client: Client, config: InstanceConfig): Promise<ServerTool[]> {
  const { resources, prompts } = client.getServerCapabilities() ?? {};
  const timeout = Math.min(Number(config.requestTimeoutMs) || 60_000, NO_TIMEOUT);
  const own = (await allPages(client, "tools/list", "tools", { timeout })).flatMap(ofServer);
  const added = [...(resources ? RESOURCE_TOOLS : []), ...(prompts ? PROMPT_TOOLS : [])];
  const all = [...own, ...added.filter(({ name }) => !own.some((tool) => tool.name === name))];
  const tools = all.filter(({ name }) => passesFilter(name, Object(config.toolFilter)));
  if (tools.length <= MAX_TOOLS) return tools;
  const remedy = `Choose some with mcp.servers.${config.name}.toolFilter.include`;
  throw new ClawError("TOO_MANY_TOOLS", `The MCP server "${config.name}" has more than ${MAX_TOOLS} tools`, remedy);
}
