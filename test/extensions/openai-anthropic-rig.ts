// A provider in a real isolate, behind the real egress gate, talking to the stand-in.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { EgressGate } from "../../core/host/egress/gate.ts";
import { Scrubber } from "../../core/policy/scrub.ts";
import { INSTALL_ROOT } from "../../core/state/paths.ts";
import { startModel } from "../stand-ins/model.ts";
import { startSandbox } from "../support/sandbox.ts";

export const KEY = "sk-the-real-key-0123456789";
export const PLACEHOLDER = "claw-placeholder-0123456789abcdef";
export const IMAGE = { type: "image", mimeType: "image/png", data: "aW1hZ2U=" };
export const READ = {
  name: "read",
  description: "Reads a file",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

const UNKNOWN_MODEL = { reasoning: false, input: ["text"], contextWindow: 128_000, maxTokens: 8192, compat: {} };

export const text = (words) => ({ type: "text", text: words });
export const user = (...content) => ({ role: "user", content: content.map((it) => (it.type ? it : text(it))) });
export const toolCall = (id, name = "read") => ({ type: "toolCall", id, name, arguments: { path: id } });
export const foreign = (...content) => ({
  role: "assistant",
  api: "other",
  provider: "other",
  model: "other",
  content,
});
export const result = (id, ...content) => ({
  ...user(...content),
  role: "toolResult",
  toolCallId: id,
  toolName: "read",
});

/** Call it inside a `describe` or at the top of a file. The grant, key and stand-in are reset before each test. */
export function providerRig(api, models = []) {
  const id = api.split("-")[0];
  const root = join(INSTALL_ROOT, "extensions", id);
  const manifest = JSON.parse(readFileSync(join(root, "openclaw.plugin.json"), "utf8"));
  const [{ secret, models: families }] = manifest.contributes.providers;
  const gate = new EgressGate({ env: () => ({}), gatewayPort: () => undefined, scrubber: new Scrubber(), audit() {} });
  const grant = () => ({
    principal: `plugin:${id}`,
    abilities: [],
    net: rig.hosts.map((pattern) => ({ pattern })),
    secrets: [
      {
        ...manifest.permissions.secrets[secret],
        name: secret,
        placeholder: PLACEHOLDER,
        hosts: rig.hosts,
        value: async () => rig.key,
      },
    ],
  });

  const rig = {
    endpoint: (changes) => ({
      provider: id,
      api,
      baseUrl: `${rig.model.url}/v1`,
      apiKey: PLACEHOLDER,
      headers: {},
      ...changes,
    }),
    /** A model as the manifest describes it. */
    family(modelId) {
      const matches = families.filter(({ prefix }) => modelId.startsWith(prefix));
      const { prefix: _, ...facts } = matches.sort((a, b) => b.prefix.length - a.prefix.length)[0] ?? {};
      return { id: modelId, ...UNKNOWN_MODEL, ...facts };
    },
    own: ({ content }, model = "test-model") => ({ role: "assistant", api, provider: id, model, content }),
    chat({ endpoint, model, ...changes } = {}, options = {}) {
      const request = {
        endpoint: rig.endpoint(endpoint),
        model: { ...rig.family("test-model"), ...model },
        system: "Be brief.",
        messages: [user("hi")],
        tools: [READ],
        thinking: "off",
        cacheKey: "conversation-1",
        ...changes,
      };
      return rig.sandbox.call("chat", request, options);
    },
    /** The body of a request that the stand-in must accept. */
    async sent(changes) {
      const { failure } = await rig.chat(changes);
      if (failure) throw new Error(failure.message);
      return rig.model.requests.at(-1).body;
    },
    listModels: (endpoint) => rig.sandbox.call("listModels", rig.endpoint(endpoint)),
    /** Another stand-in, granted for the length of `use`. */
    async withModel(options, use) {
      const other = await startModel(options);
      rig.hosts.push(`127.0.0.1:${other.port}`);
      try {
        return await use(other, { baseUrl: `${other.url}/v1` });
      } finally {
        await other.close();
      }
    },
  };

  beforeAll(async () => {
    rig.model = await startModel({ key: KEY, models: ["test-model", ...models], dribble: true });
    const libraries = [join(INSTALL_ROOT, "node_modules")];
    rig.sandbox = await startSandbox({ root, main: manifest.main, libraries, broker: gate.handlersFor(grant) });
  });
  beforeEach(() => {
    Object.assign(rig, { key: KEY, hosts: [`127.0.0.1:${rig.model.port}`] });
    Object.assign(rig.model, { requests: [], rejected: [], respond: () => "Hello" });
  });
  afterAll(async () => {
    await rig.sandbox?.close();
    gate.close();
    await rig.model?.close();
  });
  return rig;
}
