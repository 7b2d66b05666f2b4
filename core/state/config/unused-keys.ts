import type { KeyPath } from "./key-path.ts";

const AGENT = `params modelPolicy utilityModel reasoningDefault fastModeDefault contextLimits contextInjection
  typingMode cwd decisionModel toolProgressDetail experimental embeddedAgent`;
const LISTED_AGENT = `${AGENT} agentDir identity verboseDefault models description tts thinkingDefault contextTokens
  bootstrapMaxChars bootstrapTotalMaxChars skillsLimits`;
const TOOLS = "fs sandbox loopDetection message";
const EXEC = `safeBinTrustedDirs safeBinProfiles approvalRunningNoticeMs notifyOnExitEmptySuccess applyPatch
  commandHighlighting grantExpiryDays reviewer`;
const SANDBOX = "browser ssh workspaceRoot perSession sessionToolsVisibility";
const DOCKER = `workdir containerPrefix tmpfs memorySwap ulimits dns extraHosts gpus
  dangerouslyAllowReservedContainerTargets dangerouslyAllowExternalBindSources dangerouslyAllowContainerNamespaceJoin`;

/** Keys that OpenClaw has and claw does not act on, by the object that holds them. `*` is any one key or index. */
const UNUSED: Readonly<Record<string, string>> = {
  "": `broadcast approvals canvasHost discovery nodeHost talk audio media web ui cli diagnostics update wizard
    attachments telemetry accessGroups worktreeRoot worktreeAcceleration transcripts cloudWorkers desktop surfaces
    proxy`,
  acp: "fallbacks runtime",
  "acp.stream": "repeatSuppression tagVisibility hiddenBoundarySeparator maxOutputChars maxSessionUpdateChars",
  browser: `headless noSandbox color ssrfPolicy remoteCdpTimeoutMs remoteCdpHandshakeTimeoutMs cdpPortRangeStart
    relayBindHost allowSystemProfileImport tabCleanup extensionRelay`,
  "browser.profiles.*": "cdpPort color headless userDataDir mcpCommand mcpArgs",
  mcp: "sessionIdleTtlMs apps",
  "mcp.servers.*": "supportsParallelToolCalls sslVerify clientCert clientKey codex",
  "mcp.servers.*.oauth": "identity authProfileId",
  security: "audit installPolicy",
  secrets: "defaults resolution egressProxy",
  "secrets.providers.*": "maxBytes maxOutputBytes noOutputTimeoutMs allowInsecurePath pluginIntegration",
  gateway: `tailscale remote push allowRealIpFallback channelHealthCheckMinutes channelStaleEventThresholdMinutes
    channelMaxRestartsPerHour publicOrigin portals cliAgents terminal roles`,
  "gateway.nodes": "browser pairing pluginTools allowSkills",
  "gateway.auth": "allowTailscale trustedProxy identityScopes",
  "gateway.controlUi": `basePath root allowInsecureAuth dangerouslyDisableDeviceAuth
    dangerouslyAllowHostHeaderOriginFallback experimental environment communityInvite github sessionObserver
    embedSandbox allowExternalEmbedUrls automaticallyFetchFavicons`,
  "gateway.http": "securityHeaders",
  "gateway.http.endpoints.responses": "maxBodyBytes maxUrlParts files images",
  "gateway.http.endpoints.chatCompletions": "maxBodyBytes maxImageParts maxTotalImageBytes images",
  "gateway.reload": "debounceMs deferralTimeoutMs",
  "agents.defaults": `${AGENT} runtime imageQuality voiceModel repoRoot elevatedDefault cliBackends timeFormat
    envelopeTimezone envelopeTimestamp envelopeElapsed embeddedPi typingIntervalSeconds
    bootstrapPromptTruncationWarning modelSelectionScope silentReply skipOptionalBootstrapFiles systemAgent
    authInheritance sessionStore`,
  "agents.defaults.models.*": "params streaming agentRuntime pickerRuntimes codeMode",
  "agents.defaults.subagents": "maxSpawnDepth announceTimeoutMs delegationMode",
  "agents.list.*.subagents": "delegationMode",
  "agents.entries.*.subagents": "delegationMode",
  "agents.defaults.compaction": `provider qualityGuard midTurnPrecheck postIndexSync postCompactionSections
    maxActiveTranscriptBytes recentTurnsPreserve maxHistoryShare truncateAfterCompaction customInstructions`,
  "agents.defaults.compaction.memoryFlush": "forceFlushTranscriptBytes",
  agents: "ownership",
  "agents.list.*.groupChat": "historyLimit unmentionedInbound",
  "agents.entries.*.groupChat": "historyLimit unmentionedInbound",
  "agents.list.*": LISTED_AGENT,
  "agents.entries.*": LISTED_AGENT,
  "agents.list.*.tools": `${TOOLS} byProvider`,
  "agents.entries.*.tools": `${TOOLS} byProvider toolsBySender codeMode swarm github`,
  "agents.list.*.tools.exec": EXEC,
  "agents.entries.*.tools.exec": EXEC,
  "agents.list.*.tools.elevated": "allowFrom",
  "agents.entries.*.tools.elevated": "allowFrom",
  ...Object.fromEntries(
    ["defaults", "list.*", "entries.*"].flatMap((agent) => [
      [`agents.${agent}.sandbox`, SANDBOX],
      [`agents.${agent}.sandbox.docker`, DOCKER],
    ]),
  ),
  memory: "backend qmd",
  "agents.defaults.startupContext": "applyOn maxFileBytes",
  ...Object.fromEntries(
    [
      "memory.search",
      "agents.defaults.memorySearch",
      ...["list", "entries"].flatMap((agents) => [
        `agents.${agents}.*.memorySearch`,
        `agents.${agents}.*.memory.search`,
      ]),
    ].flatMap((search) => [
      [search, "multimodal local rememberAcrossConversations inputType queryInputType documentInputType"],
      [`${search}.remote`, "batch"],
      [`${search}.store`, "driver path fts"],
      [`${search}.store.vector`, "extensionPath"],
      [`${search}.sync`, "onSessionStart onSearch intervalMinutes sessions"],
    ]),
  ),
  models: "mode bedrockDiscovery catalogRefresh",
  "models.providers.*": "auth authHeader injectNumCtxForOpenAICompat request region params agentRuntime localService",
  "models.providers.*.models.*": "headers params baseUrl thinkingLevelMap agentRuntime mediaInput metadataSource",
  "models.providers.*.models.*.cost": "tieredPricing",
  session: `scope store sendPolicy typingMode typingIntervalSeconds parentForkMaxTokens threadBindings groupScope
    notifyOnCreate sharing`,
  "session.maintenance": "rotateBytes maxDiskBytes highWaterBytes coldStorage archiveDashboardAfter preserveRecent",
  commands: `native nativeSkills bash bashForegroundMs config mcp plugins debug restart allowFrom useAccessGroups
    ownerDisplay ownerDisplaySecret`,
  cron: "store webhook failureDestination triggers webhookSsrfPolicy",
  "cron.runLog": "maxBytes",
  "cron.retry": "retryOn",
  "cron.failureAlert": "mode includeSkipped",
  "hooks.mappings.*": "sessionMode forEach",
  ...Object.fromEntries(
    ["defaults", "list.*", "entries.*"].map((agent) => [
      `agents.${agent}.heartbeat`,
      "agentId includeReasoning suppressToolErrorWarnings",
    ]),
  ),
  tools: `${TOOLS} sessions_spawn links toolsBySender github toolSearch codeMode swarm updatePlan`,
  "tools.web.fetch": "provider headers firecrawl useTrustedEnvProxy ssrfPolicy",
  "tools.web.search": "openaiCodex gemini grok kimi firecrawl",
  "tools.web.search.brave": "mode model",
  "tools.web.search.perplexity": "model",
  "tools.media": "models concurrency image video",
  "tools.media.audio": `maxBytes maxChars language prompt timeoutSeconds scope attachments echoTranscript baseUrl
    headers preferredModel providerOptions request echoFormat deepgram`,
  messages: `ackReaction ackReactionScope removeAckAfterReply messagePrefix statusReactions suppressToolErrors
    visibleReplies usageTemplate`,
  "agents.defaults.mediaModels": "video music",
  ...Object.fromEntries(
    ["imageModel", "pdfModel", "mediaModels.image"].map((key) => [`agents.defaults.${key}`, "timeoutMs"]),
  ),
  ...Object.fromEntries(
    ["tts", "messages.tts"].flatMap((key) => [
      [key, "auto enabled mode persona personas summaryModel modelOverrides prefsPath edge microsoft timeoutMs"],
      [`${key}.elevenlabs`, "seed applyTextNormalization languageCode voiceSettings"],
    ]),
  ),
  "messages.groupChat": "unmentionedInbound visibleReplies",
  "bindings.*": "session",
  skills: "install limits workshop",
  "skills.load": "watch watchDebounceMs allowSymlinkTargets",
  "messages.queue": "debounceMsByChannel",
  "tools.exec": EXEC,
  "tools.elevated": "allowFrom",
  hooks: "transformsDir gmail",
  "hooks.internal": "installs",
  plugins: "installs",
  "plugins.entries.*": "subagent llm",
  "plugins.entries.*.hooks": "timeoutMs timeouts",
  logging: "redactSensitive redactPatterns audit",
};

/** The unused keys that the object at this path may hold. */
export function unusedKeysOf(path: KeyPath): string[] {
  const matches = (steps: string[]): boolean =>
    steps.length === path.length && steps.every((step, index) => step === "*" || step === path[index]);
  const pattern = Object.keys(UNUSED).find((candidate) => matches(candidate ? candidate.split(".") : []));
  return pattern === undefined ? [] : (UNUSED[pattern]?.split(/\s+/) ?? []);
}
