// The one source of the config's types, its validator and openclaw.schema.json.
import * as Type from "typebox";
import { THINKING_LEVELS } from "../../../sdk/protocol/conversation.ts";
import { AcpSection, AgentRuntime } from "./acp-schema.ts";
import { CronSection, Heartbeat } from "./automation-schema.ts";
import { BrowserSection } from "./browser-schema.ts";
import {
  AGENT_CHAT_KEYS,
  Bindings,
  ChannelsSection,
  ids,
  MediaSection,
  MessagesSection,
  REPLY_DEFAULTS,
  SESSION_ROUTING,
} from "./channels-schema.ts";
import { CONTEXT_DEFAULTS } from "./context-schema.ts";
import { AgentExec, Elevated, ExecSection } from "./exec-schema.ts";
import { HooksSection } from "./hooks-schema.ts";
import { McpSection } from "./mcp-schema.ts";
import { MEDIA_DEFAULTS, SpeechSection } from "./media-schema.ts";
import { AGENT_MEMORY_KEYS, MEMORY_DEFAULTS, MemorySection } from "./memory-schema.ts";
import { NodesSection } from "./nodes-schema.ts";
import { LoggingSection, TlsSection } from "./operation-schema.ts";
import { RegistrySection } from "./registry-schema.ts";
import { AgentSandbox, DefaultSandbox } from "./sandbox-schema.ts";
import {
  anyKeys,
  choice,
  count,
  flag,
  list,
  MAX_TIMER_MS,
  map,
  object,
  optional,
  SECRET_SOURCES,
  type SecretRefSchema,
  secret,
  section,
  text,
  textOr,
} from "./schema-parts.ts";
import { Security } from "./security-schema.ts";
import { AgentSubagents, DefaultSubagents, SESSION_LIFE, SESSION_TOOLS } from "./sessions-schema.ts";
import { SkillsSection } from "./skills-schema.ts";
import { AuthSection, BudgetSection, ResponseUsage } from "./spending-schema.ts";
import { WebSection } from "./web-schema.ts";

const SecretProvider = object(
  {
    source: choice(SECRET_SOURCES, "The kind of provider"),
    allowlist: optional(list("env: the only variables that may be read")),
    path: optional(text("file: the file to read")),
    mode: optional(choice(["json", "singleValue"], "file: a JSON object (the default) or one bare value")),
    command: optional(text("exec: the program's absolute path")),
    args: optional(list("exec: its arguments")),
    passEnv: optional(list("exec: the variables that it inherits")),
    env: optional(map(Type.String({ writeOnly: true }), "exec: further variables")),
    trustedDirs: optional(list("exec: folders in one of which the program must lie")),
    allowSymlinkCommand: optional(flag("exec: whether the program may be a link")),
    jsonOnly: optional(flag("exec: false also accepts the bare secret as output")),
    timeoutMs: optional(count("exec: how long it may take (10000)", undefined, { maximum: MAX_TIMER_MS })),
  },
  {},
);

const ModelChoice = textOr(
  object({ primary: optional(text("provider/id, or an alias")), fallbacks: optional(list("Tried in order")) }, {}),
  { description: "The model as provider/id, or {primary, fallbacks}" },
);

const PROFILES = ["minimal", "coding", "messaging", "full"] as const;
const PROMPT_MODES = ["full", "minimal", "none"] as const;

const ToolRules = object(
  {
    profile: optional(choice(PROFILES, "The base set of tools")),
    allow: optional(list("If not empty, only these tools")),
    alsoAllow: optional(list("Tools added to the profile")),
    deny: optional(list("Never these tools")),
  },
  { description: "Rules that narrow the tools on offer" },
);

const agentKeys = {
  ...AGENT_CHAT_KEYS,
  heartbeat: optional(Heartbeat),
  ...AGENT_MEMORY_KEYS,
  sandbox: optional(AgentSandbox),
  security: Security,
  subagents: optional(AgentSubagents),
  runtime: optional(AgentRuntime),
  default: optional(flag("Whether this agent answers when none is named")),
  name: optional(text("The name that people see")),
  workspace: optional(text("The agent's folder")),
  model: optional(ModelChoice),
  promptMode: optional(choice(PROMPT_MODES, "How much the system prompt says")),
  skills: optional(list("Only the skills of these names")),
  tools: optional(
    object(
      { ...ToolRules.properties, exec: optional(AgentExec), elevated: optional(Elevated) },
      { description: "This agent's own rules for tools" },
    ),
  ),
};
const agentId = text("Up to 64 letters, digits, - and _", { pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$" });
const AgentEntry = object({ id: agentId, ...agentKeys }, {});

const price = optional(Type.Number());
const ModelEntry = object(
  {
    id: text("The provider's name for the model", { minLength: 1 }),
    name: optional(text("The name that people see")),
    api: optional(text("The protocol, where it differs from the provider's")),
    reasoning: optional(flag("Whether the model can think")),
    input: optional(list("What the model takes, such as text and image")),
    cost: optional(
      object(
        { input: price, output: price, cacheRead: price, cacheWrite: price },
        { description: "Prices for a million tokens" },
      ),
    ),
    contextWindow: optional(count("Tokens that fit in one request")),
    contextTokens: optional(count("A cap on how much of that window is used")),
    maxTokens: optional(count("Tokens in one answer")),
    compat: optional(anyKeys("Settings that the provider's extension reads")),
  },
  {},
);

const ProviderConfig = object(
  {
    baseUrl: optional(text("An http or https address, such as http://127.0.0.1:11434/v1")),
    api: optional(text("The protocol, such as openai-completions")),
    apiKey: optional(secret("The key")),
    maxTokens: optional(count("Tokens in one answer, for a model that sets none")),
    timeoutSeconds: optional(count("How long one of its models may send nothing before it counts as stalled")),
    headers: optional(map(secret("A header's value"), "Headers sent with each request")),
    models: Type.Array(ModelEntry, { description: "The models on offer", default: [] }),
  },
  {},
);

const gateway = section("The server that clients connect to", {
  mode: choice(["local", "remote"], "Whether the gateway runs on this machine", "local"),
  port: count("The port for WebSocket and HTTP; 0 picks a free one", 18789, { minimum: 0, maximum: 65535 }),
  bind: choice(["loopback", "lan", "custom", "auto", "tailnet"], "Which addresses to listen on", "loopback"),
  customBindHost: optional(text("The address to listen on when bind is custom")),
  drainSeconds: count("How long a stop waits for running turns; the rest go on at the next start", 30, {
    minimum: 0,
    maximum: 300,
  }),
  nodes: NodesSection,
  tls: TlsSection,
  trustedProxies: list("Addresses or ranges of reverse proxies", []),
  controlUi: section("The web chat", {
    enabled: flag("Whether to serve it", true),
    allowedOrigins: list("Further origins from which a browser may connect", []),
  }),
  auth: section("How clients prove who they are", {
    mode: optional(choice(["token", "password", "none", "trusted-proxy"], "The kind of proof")),
    token: optional(secret("The shared token")),
    password: optional(secret("The shared password")),
    rateLimit: section("Throttling of wrong guesses", {
      maxAttempts: count("Wrong guesses allowed in one window", 10),
      windowMs: count("The window's length", 60_000),
      lockoutMs: count("How long an address is then refused", 300_000),
      exemptLoopback: flag("Whether this machine is never throttled", false),
    }),
  }),
  http: section("The HTTP API", {
    endpoints: section("Optional endpoints", {
      chatCompletions: section("/v1/chat/completions", { enabled: flag("Whether to serve it", false) }),
      responses: section("/v1/responses", { enabled: flag("Whether to serve it", false) }),
    }),
  }),
  tools: section("Which tools POST /tools/invoke offers, within the agent's own policy", {
    allow: list(
      "Tools to offer although they are withheld by default: apply_patch, cron, exec, gateway, nodes, sessions_send, sessions_spawn, whatsapp_login",
      [],
    ),
    deny: list("Further tools to withhold", []),
  }),
  reload: section("Live reload of this file", {
    mode: choice(["hybrid", "hot", "restart", "off"], "off leaves edits until the next start", "hybrid"),
  }),
});

const agents = section("The agents", {
  defaults: section("Settings for every agent", {
    workspace: optional(text("The agent's folder; workspace/ in claw's home if absent")),
    model: optional(ModelChoice),
    models: map(object({ alias: optional(text("A short name")) }, {}), "Models by provider/id", { default: {} }),
    thinkingDefault: choice(THINKING_LEVELS, "How hard the model thinks", "off"),
    timeoutSeconds: count("A run's deadline", 600, { maximum: Math.floor(MAX_TIMER_MS / 1000) }),
    maxConcurrent: count("Runs at once, over all sessions", 4),
    contextTokens: optional(count("A cap on the model's context window")),
    userTimezone: optional(text("The owner's time zone, such as Europe/Lisbon")),
    skipBootstrap: flag("Whether to leave a new workspace without its starting files", false),
    bootstrapMaxChars: count("Characters of one workspace file in the prompt", 20_000),
    bootstrapTotalMaxChars: count("Characters of all workspace files in the prompt", 150_000),
    promptMode: choice(PROMPT_MODES, "How much the system prompt says", "full"),
    skills: optional(list("Only the skills of these names")),
    ...REPLY_DEFAULTS,
    heartbeat: optional(Heartbeat),
    ...MEDIA_DEFAULTS,
    ...MEMORY_DEFAULTS,
    ...CONTEXT_DEFAULTS,
    sandbox: DefaultSandbox,
    security: Security,
    subagents: DefaultSubagents,
  }),
  list: Type.Array(AgentEntry, { description: "The agents, in order", default: [] }),
  entries: optional(
    map(object({ id: optional(agentId), ...agentKeys }, {}), "The agents by id; wins over list", {
      propertyNames: agentId,
    }),
  ),
});

export const ConfigSchema = object(
  {
    security: Security,
    $schema: optional(text("Where an editor finds this schema")),
    meta: optional(anyKeys("Notes that programs keep about the file")),
    env: optional(
      object(
        { vars: optional(map(Type.String({ writeOnly: true }), "Variables by name")) },
        {
          description: "Variables for names that the process and the .env files leave unset",
          additionalProperties: Type.Unknown({ writeOnly: true }),
        },
      ),
    ),
    secrets: section("Where secret references lead", {
      providers: map(SecretProvider, "Providers by name", {
        default: {},
        propertyNames: text("Up to 64 small letters, digits, - and _", { pattern: "^[a-z][a-z0-9_-]{0,63}$" }),
      }),
    }),
    gateway,
    agents,
    models: section("Model providers", { providers: map(ProviderConfig, "Providers by id", { default: {} }) }),
    session: section("Conversations", {
      mainKey: text("The name of the owner's main session", { default: "main", minLength: 1 }),
      resetTriggers: list("Messages that start a new conversation", ["/new", "/reset"]),
      ...SESSION_ROUTING,
      ...SESSION_LIFE,
    }),
    commands: section("Slash commands", {
      text: flag("Whether a message may be a command", true),
      ownerAllowFrom: optional(ids("Senders who are the owner, each as channel:id")),
    }),
    channels: ChannelsSection,
    bindings: Bindings,
    tts: SpeechSection,
    messages: section("Messages from chats", {
      ...MessagesSection.properties,
      tts: SpeechSection,
      responseUsage: optional(ResponseUsage),
    }),
    auth: AuthSection,
    budget: BudgetSection,
    cron: CronSection,
    browser: optional(BrowserSection),
    tools: section("Which tools the model is offered", {
      profile: choice(PROFILES, "The base set of tools", "full"),
      allow: list("If not empty, only these tools", []),
      alsoAllow: list("Tools added to the profile", []),
      deny: list("Never these tools", []),
      byProvider: map(ToolRules, "Rules by provider, or by provider/id", { default: {} }),
      exec: ExecSection,
      web: optional(WebSection),
      ...SESSION_TOOLS,
      media: MediaSection,
      elevated: optional(Elevated),
    }),
    plugins: section("Extensions", {
      enabled: flag("Whether any extension loads", true),
      allow: list("If not empty, only these extensions", []),
      deny: list("Never these extensions", []),
      load: section("Where else to look", { paths: list("Folders that hold extensions", []) }),
      slots: section("Roles that one extension fills", {
        memory: text("The memory extension, or none", { default: "memory-core" }),
        contextEngine: text("The context engine", { default: "legacy" }),
      }),
      entries: map(
        object(
          {
            enabled: optional(flag("Whether it loads")),
            config: optional(anyKeys("Its own settings")),
            hooks: optional(
              object(
                {
                  allowPromptInjection: optional(flag("False keeps an OpenClaw plugin from adding to the prompt")),
                  allowConversationAccess: optional(flag("False keeps conversations from an OpenClaw plugin's hooks")),
                },
                {},
              ),
            ),
          },
          {},
        ),
        "Settings by extension id",
        { default: {} },
      ),
    }),
    memory: MemorySection,
    skills: SkillsSection,
    hooks: HooksSection,
    mcp: McpSection,
    acp: AcpSection,
    registry: RegistrySection,
    packages: section("Package registries, which containers may read without a grant", {
      npm: optional(text("The npm registry's URL; npm_config_registry or the public one if absent")),
      pypi: optional(text("The Python index's URL; PIP_INDEX_URL or the public one if absent")),
      hosts: list("Further hosts that serve packages, such as static.crates.io", []),
    }),
    logging: LoggingSection,
  },
  { title: "openclaw.json", description: "claw's config. Every key is optional, and unknown keys are kept" },
);

/** The config with its defaults filled in. `agents.list` holds every agent, those of `agents.entries` too. */
export type Config = Type.Static<typeof ConfigSchema>;
export type AgentEntry = Type.Static<typeof AgentEntry>;
export type ProviderConfig = Type.Static<typeof ProviderConfig>;
export type ToolRules = Type.Static<typeof ToolRules>;
export type SecretProvider = Type.Static<typeof SecretProvider>;
export type SecretRef = Type.Static<typeof SecretRefSchema>;
/** A secret as text, or a reference to one. `resolveSecretInput` gives its value. */
export type SecretInput = string | SecretRef;
