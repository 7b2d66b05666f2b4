// One seeded session with a small window, in which everything that can go wrong with a turn does.
export const LONG_SESSION_DEFAULTS = {
  model: { primary: "test/tiny", fallbacks: ["test/tinier"] },
  promptMode: "none",
  contextPruning: { mode: "cache-ttl", ttl: "1ms", minPrunableToolChars: 2000 },
};

/** Each hundred turns has this many of each kind, in an order of its own, so that any two hundreds can be compared. */
const HUNDRED = {
  ...{ plain: 76, long: 3, image: 1, tools: 2, longTurn: 1, heartbeat: 3, compact: 1, tooLong: 1 },
  ...{ stopInStream: 2, stopInTool: 2, stopInSummary: 1, down: 2, refused: 1, overflow: 2, badSummary: 1, empty: 1 },
};
const MAY_FAIL = ["tooLong", "stopInStream", "stopInTool", "stopInSummary", "refused", "empty"];
const IMAGE = { type: "image", mimeType: "image/png", data: "AAAA" };
const OUTPUTS = ["line of a log\n".repeat(6000), "杭州😀".repeat(4000), "a few words\n".repeat(40)];
const DOWN = { failure: { kind: "unavailable", status: 503 } };

function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

function shuffled(random) {
  const kinds = Object.entries(HUNDRED).flatMap(([kind, count]) => Array(count).fill(kind));
  return Array.from({ length: kinds.length }, () => kinds.splice(random(kinds.length), 1)[0]);
}

/** Gives, for each hundred turns, its CPU time and the tokens that were sent; and the turns that ended as they should not. */
export async function playLongSession(inner, { session, hundreds, seed }) {
  const random = seeded(seed);
  let [kind, turn, asked, tokens] = ["", 0, 0, 0];
  const stop = () => {
    inner.stop(session);
    return new Promise(() => {});
  };
  const reads = (count) => Array.from({ length: count }, (_, index) => ["read", { path: `${index}-${turn}-${asked}` }]);

  inner.tool = ({ args }) =>
    kind === "stopInTool" && args.path.startsWith("1") ? stop() : OUTPUTS[Number.parseInt(args.path, 10) % 3];
  inner.respond = (request, { onItem }) => {
    inner.requests.length = 0;
    tokens += request.size;
    if (request.kind === "flush")
      return kind === "compact" && request.messages.at(-1).role === "user" ? reads(1) : "NO_REPLY";
    if (request.kind === "summary" && kind === "stopInSummary") return stop();
    if (request.kind === "summary") return kind === "badSummary" ? "" : "What was said. ".repeat(20 + random(400));
    const isFirst = asked++ === 0;
    if (kind === "heartbeat") return "HEARTBEAT_OK";
    if (kind === "empty") return { content: [] };
    if (kind === "refused") return isFirst ? reads(2) : { failure: { kind: "invalid", status: 400 } };
    if (kind === "overflow" && isFirst) return { failure: { kind: "overflow", status: 400 } };
    if (kind === "down" && request.model.id === "tiny") return DOWN;
    if (kind === "longTurn" && asked < 8) return reads(1);
    if ((kind === "tools" || kind === "stopInTool") && isFirst) return reads(3);
    if (kind !== "stopInStream") return `Answer ${turn}. ${"So it goes. ".repeat(15)}`;
    for (let chunk = random(3); chunk > 0; chunk--) onItem({ type: "text", text: "Some of it 😀" });
    return stop();
  };

  const messages = {
    long: () => `Turn ${turn}. ${"A long story, 很长. ".repeat(100)}`,
    tooLong: () => "word ".repeat(5000),
    compact: () => "/compact",
    stopInSummary: () => "/compact",
    badSummary: () => `Turn ${turn}. ${"More words. ".repeat(400)}`,
  };
  const [costs, unexpected] = [[], []];
  for (let hundred = 0; hundred < hundreds; hundred++) {
    const before = process.cpuUsage();
    tokens = 0;
    for (kind of shuffled(random)) {
      [turn, asked] = [turn + 1, 0];
      const extras = { images: kind === "image" ? [IMAGE] : [], options: { withoutHistory: kind === "heartbeat" } };
      const { status, text } = await inner.say(messages[kind]?.() ?? `Turn ${turn}.`, { session, ...extras });
      if (status !== "ok" && !MAY_FAIL.includes(kind)) unexpected.push(`${turn} ${kind}: ${text}`);
    }
    const { user, system } = process.cpuUsage(before);
    costs.push({ cpuMs: (user + system) / 1000, tokens });
  }
  return { costs, unexpected };
}
