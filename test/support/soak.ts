// Many chats through Telegram's stand-in, while the gateway and its isolate hosts are killed and the service fails.
import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { startTelegram } from "../stand-ins/telegram.ts";
import { chatRig } from "./chat.ts";

const FIRST_CHAT = 5000;
const PATIENCE_MS = 120_000;
export const marksIn = (text) => text.match(/\bm\d+x\d+\b/g) ?? [];

/** Park and Miller's generator. Gives whole numbers below `bound`. */
function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
}

/** The isolate hosts of a gateway: with no command running, it has no other children. */
function hostsOf({ pid }) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, parent, state]) => Number(parent) === pid && !state.startsWith("Z"))
    .map(([child]) => Number(child));
}

/**
 * Gives `{ said, sent, kills, service, home }`. `said` holds each chat's marks in order, and the model answers with the
 * marks that it is given. Each kill lists the sends that were in flight: first in their chat, and not recorded as sent.
 */
export async function soak({ messages, chats, kills: killCount, mode, seed, targets = ["gateway", "host"] }) {
  const random = seeded(seed);
  let onMoment = (_moment) => {};
  const rig = await chatRig({
    ...{ channel: "telegram", start: startTelegram, settings: { dmPolicy: "open", allowFrom: ["*"] } },
    config: { messages: { queue: { mode } } },
    // A request that a kill cuts short counts as refused.
    mayReject: true,
    respond({ lastUserText }) {
      rig.model.requests.length = 0;
      onMoment("model");
      return `re ${marksIn(lastUserText).join(" ")}`;
    },
  });
  const { service, home } = rig;
  let { gateway } = rig;
  // The worst moment: the service has the message, and has not yet said so.
  const answeredMarks = new Set();
  service.sent.push = (entry) => {
    Array.prototype.push.call(service.sent, entry);
    for (const mark of marksIn(entry.plain)) answeredMarks.add(mark);
    onMoment("send");
  };

  const said = new Map(Array.from({ length: chats }, (_, index) => [String(FIRST_CHAT + index), []]));
  const turns = Array.from({ length: messages }, (_, index) => String(FIRST_CHAT + (index % chats)));
  function say(count) {
    for (let left = count; left > 0 && turns.length > 0; left--) {
      const [from] = turns.splice(random(turns.length), 1);
      const text = `m${from}x${said.get(from).length}`;
      said.get(from).push(text);
      service.say({ from, text });
    }
  }
  const answered = () => answeredMarks.size;
  async function reach(isThere) {
    // Not `expect.poll`, which would make an error with its stack at each of many thousand looks.
    for (const deadline = Date.now() + PATIENCE_MS; !isThere(); await sleep(10)) {
      if (Date.now() < deadline) continue;
      const other = service.sent.filter(({ plain }) => !plain.startsWith("re ")).map(({ plain }) => plain);
      const state = JSON.stringify({ answered: answered(), other, kills: kills.map(({ target }) => target) });
      throw new Error(`It stalled: ${state}\n${gateway.output().slice(-3000)}`);
    }
  }

  const kills = [];
  const share = Math.ceil(messages / killCount);
  for (let round = 0; round < killCount; round++) {
    const [target, moment] = [targets[random(targets.length)], ["send", "model", "any"][random(3)]];
    const [choice, delayMs] = [random(2), random(40)];
    service.failNext({ status: 429, retryAfterMs: random(8) === 0 ? 1000 : 1, times: 1 + random(2) });
    service.failNext({ status: 500, times: 1 + random(3) });
    if (random(4) === 0) service.failNext({ status: 500, method: "getUpdates" });
    const before = answered();
    say(share - 10);
    await reach(() => answered() > before + (share - 10) / 2);

    const hosts = hostsOf(gateway);
    const pid = target === "gateway" ? gateway.pid : hosts[choice % hosts.length];
    const strike = () => {
      if (kills.length > round) return;
      process.kill(pid, "SIGKILL");
      const sql = `SELECT payload ->> 'text' AS text FROM outbox
        WHERE seq IN (SELECT min(seq) FROM outbox WHERE channel = 'telegram' GROUP BY chat)`;
      kills.push({ target, moment, inFlight: home.query(sql).map(({ text }) => text) });
    };
    onMoment = (now) => now === moment && strike();
    say(10);
    if (moment === "any") await sleep(delayMs).then(strike);
    await reach(() => kills.length > round);
    if (target === "gateway") {
      await gateway.stop("SIGKILL");
      gateway = await home.start();
    }
  }

  const isDrained = () =>
    service.updates.pending.length === 0 &&
    home.query("SELECT 1 FROM runs WHERE outcome IS NULL UNION ALL SELECT 1 FROM outbox").length === 0;
  await reach(() => answered() === messages).then(() => reach(isDrained));
  return { said, sent: [...service.sent], kills, service, home };
}
