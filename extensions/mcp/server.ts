// One server as the core sees it: a list of tools that can be called, whatever happens to the connection.
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";
import { type Claw, ClawError, type FoundTool, type InstanceConfig, type ToolCall, type ToolResult } from "claw/sdk";
import { Connection } from "./connection.ts";
import { elicit } from "./elicit.ts";
import { remoteKinds } from "./remote.ts";
import { listTools, type ServerTool } from "./tools.ts";

const statusOf = (error: unknown): number => (error instanceof StreamableHTTPError && error.code) || 0;
/** The specification has 404 for a session that the server has forgotten. Many servers answer 400. */
const isUnknownSession = (error: unknown): boolean => [400, 404].includes(statusOf(error));

export class Server {
  readonly #claw: Claw;
  readonly #config: InstanceConfig;
  readonly #calls = new Set<ToolCall>();
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  #listed: { over: Connection; tools: Promise<ServerTool[]> } | undefined;
  #changes = 0;

  constructor(claw: Claw, config: InstanceConfig) {
    this.#claw = claw;
    this.#config = config;
  }

  async list(): Promise<FoundTool[]> {
    const tools = await this.#use((connection) => this.#toolsOver(connection));
    return tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  }

  async call(name: string, args: Record<string, unknown>, call: ToolCall): Promise<ToolResult> {
    this.#calls.add(call);
    try {
      return await this.#use(async (connection) => {
        const tool = (await this.#toolsOver(connection)).find((each) => each.name === name);
        if (!tool) throw new ClawError("UNKNOWN_TOOL", `The MCP server "${this.#config.name}" no longer has that tool`);
        return connection.use((client) => tool.call(client, args, call));
      });
    } finally {
      this.#calls.delete(call);
      // It may have been given up because the server hangs, which the next call should not find out the slow way.
      if (call.signal.aborted) void this.#connection?.check();
    }
  }

  /** A request is sent again only where the server cannot have acted on it. */
  async #use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await this.#connect();
    try {
      return await work(connection);
    } catch (error) {
      if (!isUnknownSession(error) || !connection.client.transport?.sessionId) {
        if (!(error instanceof McpError || error instanceof ClawError)) void connection.check();
        throw error;
      }
      connection.end("it has forgotten the session");
      return work(await this.#connect());
    }
  }

  async #connect(): Promise<Connection> {
    await this.#connection?.checked();
    if (this.#connection && !this.#connection.ending) return this.#connection;
    this.#connecting ??= this.#open().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #open(): Promise<Connection> {
    let firstError: unknown;
    for (const kind of this.#config.command ? (["stdio"] as const) : remoteKinds(this.#config)) {
      const connection = new Connection(this.#claw, {
        toolsChanged: () => this.#toolsChanged(),
        elicit: (request) => elicit(request, [...this.#calls].at(-1)),
      });
      try {
        await connection.open(kind);
        this.#connection = connection;
        return connection;
      } catch (error) {
        if (error instanceof ClawError && error.code === "LOGIN_NEEDED") throw error;
        firstError ??= error;
        if (![400, 404, 405].includes(statusOf(error))) break;
      }
    }
    throw firstError;
  }

  #toolsOver(connection: Connection): Promise<ServerTool[]> {
    if (this.#listed?.over === connection) return this.#listed.tools;
    const listed = { over: connection, tools: connection.use((client) => listTools(client, this.#config)) };
    this.#listed = listed;
    listed.tools.catch(() => {
      if (this.#listed === listed) this.#listed = undefined;
    });
    return listed.tools;
  }

  /** However many notices come while the core is listing, it is told once more. */
  async #toolsChanged(): Promise<void> {
    this.#listed = undefined;
    if (this.#changes++ > 0) return;
    for (let told = 0; told < this.#changes; ) {
      told = this.#changes;
      await this.#claw.toolsChanged().catch(() => {});
    }
    this.#changes = 0;
  }
}
