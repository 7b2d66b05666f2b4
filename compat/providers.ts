// `registerProvider`. Such a plugin gives an address, the name of an API and a list of models, and the host speaks to it.
import { type Claw, ClawError, describeError, type Endpoint, type Manifest, type Provider } from "claw/sdk";
import { type Foreign, host, lacks, trouble } from "./host.ts";
import { cut } from "./names.ts";
import { agentDir, notRegistered } from "./session.ts";

type Contribution = NonNullable<NonNullable<Manifest["contributes"]>["providers"]>[number];
type Secrets = NonNullable<NonNullable<Manifest["permissions"]>["secrets"]>;

const openai = () => import("../extensions/openai/index.ts");

/** The bundled providers' code, used here as a library, and where each API takes its key. */
const APIS = {
  "openai-completions": { load: openai, place: "header:authorization" },
  "openai-responses": { load: openai, place: "header:authorization" },
  "anthropic-messages": { load: () => import("../extensions/anthropic/index.ts"), place: "header:x-api-key" },
  "google-generative-ai": { load: () => import("../extensions/google/index.ts"), place: "header:x-goog-api-key" },
  ollama: { load: () => import("../extensions/ollama/index.ts"), place: "header:authorization" },
};
const UNUSED = ["wrapStreamFn", "createStreamFn", "prepareExtraParams", "prepareRuntimeAuth", "refreshOAuth"];
const providers = new Map<string, Foreign>();

export function registerProvider(provider: Foreign): void {
  providers.set(String(provider.id).toLowerCase(), provider);
}

const secretOf = ({ id, envVars }: Foreign): string =>
  envVars?.find((name: string) => /^[A-Z_][A-Z\d_]*$/.test(name)) ??
  `${id.toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&")}_API_KEY`;

/** Its entry for `models.providers`. Most give one only if they are told of a key. */
async function catalogOf(provider: Foreign, apiKey = "claw-placeholder"): Promise<Foreign> {
  const { config, workspaceDir } = host;
  const found = await (provider.catalog ?? provider.discovery ?? provider.staticCatalog)?.run({
    ...{ config, workspaceDir, agentDir: agentDir(), env: process.env },
    resolveProviderApiKey: () => ({ apiKey, discoveryApiKey: apiKey }),
    resolveProviderAuth: () => ({ apiKey, discoveryApiKey: apiKey, mode: "api_key", source: "env" }),
  });
  return found?.provider ?? found?.providers?.[provider.id] ?? provider.models;
}

const apiOf = ({ api, models }: Foreign): string => api ?? models?.[0]?.api ?? "openai-completions";
const isSpoken = (api: string): api is keyof typeof APIS => Object.hasOwn(APIS, api);
const wholeNumber = (value: unknown): number | undefined =>
  Number(value) >= 1 ? Math.floor(Number(value)) : undefined;

function familyOf({ id, reasoning, input, contextWindow, maxTokens, cost, compat }: Foreign): object {
  return {
    ...{ prefix: String(id), reasoning: reasoning === true, cost, compat },
    input: input?.filter((kind: string) => kind === "text" || kind === "image"),
    contextWindow: wholeNumber(contextWindow),
    maxTokens: wholeNumber(maxTokens),
  };
}

export async function describeProviders(): Promise<{ providers: Contribution[]; secrets: Secrets; net: string[] }> {
  const described = { providers: [] as Contribution[], secrets: {} as Secrets, net: [] as string[] };
  for (const [id, provider] of providers) {
    const catalog = await catalogOf(provider).catch((error) =>
      trouble(`has a provider ${id} whose list of models failed: ${describeError(error)}`),
    );
    const address = URL.parse(catalog?.baseUrl ?? "");
    const api = apiOf(catalog ?? {});
    for (const name of UNUSED.filter((each) => provider[each])) lacks(`a provider's ${name}`);
    if (provider.auth?.some(({ kind }: Foreign) => /oauth|device/.test(kind))) lacks(`a provider's login (${id})`);
    if (!address) trouble(`has a provider ${id} that names no address, so it is left out`);
    else if (!isSpoken(api)) lacks(`the model API ${api}`);
    else {
      const secret = secretOf(provider);
      const target = address.protocol === "http:" && !address.port ? `${address.host}:80` : address.host;
      const models = (catalog.models ?? []).slice(0, 200).map(familyOf);
      const label = cut(provider.label, 64) || id;
      const keyless = !provider.envVars?.length && !provider.auth?.length;
      const own = { id, label, apis: [`plugin-${id}`], baseUrl: catalog.baseUrl, secret, keyless, models };
      described.providers.push({ ...own, defaultModel: models[0]?.prefix });
      described.secrets[secret] = { hosts: [target], in: APIS[api].place };
      described.net.push(target);
    }
  }
  return described;
}

export function serveProvider(id: string, claw: Claw): Provider {
  let catalog: Foreign;
  async function speaker(endpoint: Endpoint): Promise<[Provider, Endpoint]> {
    if (!providers.has(id)) throw notRegistered(`the provider ${id}`);
    catalog ??= await catalogOf(providers.get(id), endpoint.apiKey);
    const api = apiOf(catalog ?? {});
    const speaks = isSpoken(api) && (await (await APIS[api].load()).default(claw)).providers?.[api];
    if (!speaks) throw new ClawError("NOT_IMPLEMENTED", `claw lacks the model API ${api}`);
    return [speaks, { ...endpoint, api, headers: { ...catalog?.headers, ...endpoint.headers } }];
  }
  return {
    async chat(request, call) {
      const [speaks, endpoint] = await speaker(request.endpoint);
      // A speaker takes back only the thinking that its own API wrote.
      const messages = request.messages.map((message) =>
        message.role === "assistant" && message.api === request.endpoint.api
          ? { ...message, api: endpoint.api }
          : message,
      );
      return speaks.chat({ ...request, messages, endpoint }, call);
    },
    async listModels(wanted, call) {
      const [speaks, endpoint] = await speaker(wanted);
      const models: string[] = (catalog?.models ?? []).map((model: Foreign) => String(model.id));
      return models.length > 0 ? { models } : speaks.listModels(endpoint, call);
    },
  };
}
