// The plugins of the survey: the 8 most downloaded channels, 2 more for the same services, and all 19 others, among the
// packages that are or call themselves OpenClaw plugins in one day's partial list of npm. Downloads are for the month
// before that day.
const ROWS = [
  ["@openclaw/feishu", "2026.9.5", 390376, "channel"],
  ["@ollama/openclaw-web-search", "0.2.2", 35969, "tool"],
  ["@openclaw-china/wecom", "0.1.8", 15543, "channel"],
  ["@jiggai/kitchen", "0.6.3", 14733, "hook"],
  ["@openclaw/msteams", "2026.9.5", 14226, "channel"],
  ["@openclaw-china/wecom-app", "2026.4.24", 13554, "channel"],
  ["@2en/clawly-plugins", "1.48.2", 13383, "tool"],
  ["@jiggai/recipes", "0.5.2", 13248, "tool"],
  ["@mocrane/wecom", "2026.3.24", 12437, "channel"],
  ["@openclaw/matrix", "2026.9.6", 12218, "channel"],
  ["@openclaw-china/dingtalk", "0.1.19", 11636, "channel"],
  ["@soimy/dingtalk", "3.6.7", 11401, "channel"],
  ["clawvault", "3.5.2", 10986, "memory"],
  ["@mem0/openclaw-mem0", "1.0.16", 10814, "memory"],
  ["@happycastle/oh-my-openclaw", "0.21.3", 5488, "hook"],
  ["@askjo/camofox-browser", "1.17.0", 3143, "tool"],
  ["@laurentenhoor/devclaw", "1.6.10", 2608, "tool"],
  ["@openclaw-china/feishu", "0.1.10", 2436, "channel"],
  ["@gekkocompany/orchestra", "0.3.22", 2221, "skill"],
  ["simmer-automaton", "0.7.2", 1681, "hook"],
  ["@aiassesstech/grillo", "0.1.43", 1640, "tool"],
  ["jasper-context-compactor", "0.4.1", 1175, "hook"],
  ["@nicfox77/parakeet-stt", "0.2.9", 1145, "tool"],
  ["@calltelemetry/openclaw-linear", "0.9.29", 1138, "tool"],
  ["@tobotorui/wecom", "1.6.5", 746, "channel"],
  ["@mindfoldhq/oh-my-openclaw", "0.1.11", 729, "hook"],
  ["@projectavatar/openclaw-avatar", "2.2.0", 701, "hook"],
  ["@robertogongora/graphiti", "0.6.2", 680, "context engine"],
  ["clawmarket", "0.6.8", 655, "provider"],
] as const;

/** `slug` names its file in plugins/. */
export const PINNED = ROWS.map(([name, version, downloads, kind]) => ({
  name,
  version,
  downloads,
  kind,
  slug: name.replace("@", "").replace("/", "-"),
}));
