// `registerTool` and `registerWebSearchProvider`.
import { describeError, type Manifest, markOutsideText, type ToolCall, type ToolResult } from "claw/sdk";
import { type Foreign, host, trouble } from "./host.ts";
import { asJson, cut } from "./names.ts";
import { contextOf, notRegistered } from "./session.ts";

type Contribution = NonNullable<NonNullable<Manifest["contributes"]>["tools"]>[number];
type Factory = (context: Foreign) => Foreign;

const NAME = /^[a-zA-Z][a-zA-Z0-9_-]{0,63}$/;
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
const factories: { make: Factory; isOptional?: boolean }[] = [];

/** The tool that serves `web_search` while `tools.web.search.provider` has this value. */
export const searchToolOf = (provider: unknown): string => `web_search_${String(provider).toLowerCase()}`;

export function registerTool(tool: Foreign, options?: Foreign): void {
  factories.push({ make: typeof tool === "function" ? tool : () => tool, isOptional: options?.optional === true });
}

export function registerWebSearchProvider(provider: Foreign): void {
  const make: Factory = ({ config }) => {
    const searchConfig = { provider: provider.id };
    const key = provider.getConfiguredCredentialValue?.(config) ?? provider.envVars?.map(envValue).find(Boolean);
    if (key) provider.setCredentialValue?.(searchConfig, key);
    const tool = provider.createTool({ config, searchConfig, runtimeMetadata: {} });
    if (!tool) return undefined;
    return {
      ...tool,
      name: searchToolOf(provider.id),
      execute: async (_id: string, args: unknown, signal: AbortSignal): Promise<string> =>
        markOutsideText(JSON.stringify(await tool.execute(args, { signal }), null, 2) ?? ""),
    };
  };
  factories.push({ make });
}

const envValue = (name: string): string | undefined => process.env[name];

/** A factory is asked anew each time, as what it gives may depend on who calls. */
function* toolsFor(call?: ToolCall): Generator<{ tool: Foreign; isOptional?: boolean }> {
  const { config } = host;
  const context = {
    ...contextOf(call),
    config,
    runtimeConfig: config,
    getRuntimeConfig: () => config,
    sandboxed: false,
  };
  for (const { make, isOptional } of factories) {
    try {
      for (const tool of [make(context)].flat()) if (tool) yield { tool, isOptional };
    } catch (error) {
      trouble(`has a tool factory that failed: ${describeError(error)}`);
    }
  }
}

/** Providers take only an object at the top. */
function parametersOf({ parameters, inputSchema }: Foreign): Contribution["parameters"] {
  const schema = parameters ?? inputSchema ?? {};
  const written = asJson(typeof schema.toJSONSchema === "function" ? schema.toJSONSchema() : schema);
  return { ...written, type: "object" };
}

export function describeTools(): Contribution[] {
  const described = new Map<string, Contribution>();
  for (const { tool, isOptional } of toolsFor()) {
    const name = String(tool.name);
    if (!NAME.test(name)) trouble(`has a tool "${name}", whose name no model takes`);
    else if (typeof tool.execute !== "function") trouble(`has a tool "${name}" with no \`execute\``);
    else if (!described.has(name.toLowerCase())) {
      const description = cut(tool.description, 4000) || cut(tool.label, 4000) || name;
      const audience = { ...(tool.ownerOnly && { private: true }), ...(isOptional && { optional: true }) };
      described.set(name.toLowerCase(), { name, description, parameters: parametersOf(tool), ...audience });
    }
  }
  return [...described.values()];
}

export function blocksOf(content: Foreign): ToolResult["content"] {
  return [content ?? []].flat().map((block) => {
    if (block?.type === "image" && IMAGE.test(block.mimeType) && typeof block.data === "string")
      return { type: "image", data: block.data, mimeType: block.mimeType };
    const text = typeof block === "string" ? block : block?.text;
    return { type: "text", text: typeof text === "string" ? text : JSON.stringify(block) };
  });
}

function resultOf(value: Foreign): ToolResult {
  if (Array.isArray(value?.content))
    return { content: blocksOf(value.content), isError: value.isError === true, details: asJson(value.details) };
  return { content: blocksOf(typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "Done")) };
}

export async function callTool(name: string, args: unknown, call: ToolCall): Promise<ToolResult> {
  const { tool } = toolsFor(call).find((each) => each.tool.name === name) ?? {};
  if (!tool) throw notRegistered(`the tool ${name}`);
  const onUpdate = (partial: Foreign): void => {
    for (const block of blocksOf(partial?.content)) if (block.type === "text") call.progress(block.text);
  };
  return resultOf(await tool.execute(call.id, tool.prepareArguments?.(args) ?? args, call.signal, onUpdate));
}
