// The helpers that make a plugin's default export.
import { createRequire } from "node:module";
import { type Fields, host, type PluginApi } from "./host.ts";
import { jsonResult, textResult } from "./tools.ts";
import { isRecord } from "./values.ts";

type Register = (api: PluginApi) => unknown;

interface Entry {
  id: string;
  name?: string;
  description?: string;
  configSchema?: unknown;
}

interface ChannelEntry extends Entry {
  registerCliMetadata?: Register;
  registerFull?: Register;
  registerCapabilities?: Register;
}

/** An export of one of the package's own files. */
interface Reference {
  specifier: string;
  exportName?: string;
}

interface ToolDefinition {
  name: string;
  optional?: boolean;
  factory?(context: { api: PluginApi; config: Fields; toolContext: unknown }): unknown;
  execute?(params: unknown, config: Fields, context: Fields): unknown;
}

export function emptyPluginConfigSchema(): Fields {
  return {
    jsonSchema: { type: "object", additionalProperties: false, properties: {} },
    safeParse(data: unknown): Fields {
      if (data === undefined || (isRecord(data) && Object.keys(data).length === 0)) return { success: true, data };
      return { success: false, error: { issues: [{ path: [], message: "This plugin takes no settings" }] } };
    },
  };
}

export function definePluginEntry<Definition extends Entry & { register: Register }>(entry: Definition): Definition {
  const { configSchema = emptyPluginConfigSchema } = entry;
  return { ...entry, configSchema: typeof configSchema === "function" ? configSchema() : configSchema };
}

function registerRest(entry: ChannelEntry, api: PluginApi): void {
  entry.registerCliMetadata?.(api);
  entry.registerFull?.(api);
  entry.registerCapabilities?.(api);
}

export function defineChannelPluginEntry(
  entry: ChannelEntry & { plugin: unknown; setRuntime?(runtime: unknown): void },
): Entry {
  const { id, name = id, description = "", configSchema, plugin } = entry;
  function register(api: PluginApi): void {
    entry.setRuntime?.(api.runtime);
    api.registerChannel({ plugin });
    registerRest(entry, api);
  }
  return definePluginEntry({ id, name, description, configSchema, channelPlugin: plugin, register });
}

export const defineSetupPluginEntry = (plugin: unknown): Fields => ({ plugin });

export function loadBundledEntryExportSync(from: string, { specifier, exportName }: Reference): unknown {
  const loaded = createRequire(from)(specifier);
  return exportName ? loaded[exportName] : (loaded.default ?? loaded);
}

/** As `defineChannelPluginEntry`, with the channel and the runtime's setter named by file. */
export function defineBundledChannelEntry(
  entry: ChannelEntry & { importMetaUrl: string; plugin: Reference; runtime?: Reference },
): Entry & { register: Register } {
  const { id, name = id, description = "", importMetaUrl, plugin, runtime } = entry;
  function register(api: PluginApi): void {
    api.registerChannel({ plugin: loadBundledEntryExportSync(importMetaUrl, plugin) });
    if (runtime) (loadBundledEntryExportSync(importMetaUrl, runtime) as (runtime: unknown) => void)(api.runtime);
    registerRest(entry, api);
  }
  return { id, name, description, register };
}

function registerDefinedTool(api: PluginApi, { factory, execute, optional, ...tool }: ToolDefinition): void {
  const config = api.pluginConfig ?? {};
  const options = { name: tool.name, optional };
  if (factory) {
    api.registerTool((toolContext: unknown) => factory({ api, config, toolContext }), options);
    return;
  }
  if (!execute) throw new Error(`The tool ${tool.name} has neither execute nor factory`);
  const run = async (toolCallId: string, params: unknown, signal: unknown, onUpdate: unknown): Promise<unknown> => {
    const value = await execute(params, config, { api, signal, toolCallId, onUpdate });
    return typeof value === "string" ? textResult(value, value) : jsonResult(value);
  };
  api.registerTool({ label: tool.name, ...tool, execute: run }, options);
}

export function defineToolPlugin({
  tools,
  configSchema,
  ...entry
}: Entry & { tools(tool: (definition: ToolDefinition) => ToolDefinition): ToolDefinition[] }): Entry {
  const definitions = tools((definition) => definition);
  return definePluginEntry({
    ...entry,
    ...(configSchema ? { configSchema: { jsonSchema: configSchema } } : {}),
    register(api: PluginApi): void {
      for (const definition of definitions) registerDefinedTool(api, definition);
    },
  });
}

export function registerContextEngine(id: string, factory: unknown): { ok: true } {
  host().api.registerContextEngine(id, factory);
  return { ok: true };
}

interface RuntimeStore {
  setRuntime(runtime: unknown): void;
  clearRuntime(): void;
  tryGetRuntime(): unknown;
  getRuntime(): unknown;
}

/** Stores with one name share their value, since a package may hold two copies of the module that makes one. */
const runtimes = new Map<string | symbol, unknown>();

export function createPluginRuntimeStore(
  options: string | { pluginId?: string; key?: string; errorMessage: string },
): RuntimeStore {
  const { pluginId, key, errorMessage } = typeof options === "string" ? ({ errorMessage: options } as Fields) : options;
  const slot = (key ?? pluginId ?? Symbol("runtime")) as string | symbol;
  return {
    setRuntime: (runtime) => void runtimes.set(slot, runtime),
    clearRuntime: () => void runtimes.delete(slot),
    tryGetRuntime: () => runtimes.get(slot) ?? null,
    getRuntime(): unknown {
      if (!runtimes.get(slot)) throw new Error(String(errorMessage));
      return runtimes.get(slot);
    },
  };
}
