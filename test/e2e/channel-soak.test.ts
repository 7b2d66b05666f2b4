import { expect, test } from "vitest";
import { startTelegram } from "../stand-ins/telegram.ts";
import { chatRig } from "../support/chat.ts";
import { latch, said as wordsOf } from "../support/scenario.ts";
import { sized } from "../support/size.ts";
import { marksIn, soak } from "../support/soak.ts";

// To try others by hand: SOAK_MODE=queue SOAK_SEED=7 npm test -- test/e2e/channel-soak.test.ts
const { SOAK_MODE, SOAK_SEED } = process.env;
const [mode, seed] = [SOAK_MODE ?? "collect", Number(SOAK_SEED ?? 20_261)];

/** Each message is answered, in its chat's order. A reply repeats only straight after itself, once for each kill that it was in flight at. */
function expectNothingLost({ said, sent, kills }) {
  expect(sent.map(({ plain }) => plain).filter((text) => !/^re( m\d+x\d+)+$/.test(text))).toEqual([]);
  const replies = Map.groupBy(sent, ({ chat }) => chat);
  for (const [chat, marks] of said) {
    const texts = replies.get(chat).map(({ plain }) => plain);
    const once = texts.filter((text, index) => text !== texts[index - 1]);
    expect(once.flatMap(marksIn), `chat ${chat}`).toEqual(marks);
  }
  for (const [text, copies] of Map.groupBy(sent, ({ plain }) => plain)) {
    const excuses = kills.filter(({ inFlight }) => inFlight.includes(text));
    expect(copies.length - 1, text).toBeLessThanOrEqual(excuses.length);
  }
}

const size = sized({ messages: 300, kills: 6 }, { messages: 1000, kills: 20 });

test(`${size.messages} messages over 50 chats outlast ${size.kills} kills, 429s and 500s, and only sends in flight repeat`, async () => {
  const outcome = await soak({ ...size, chats: 50, mode, seed });
  expectNothingLost(outcome);

  const { sent, kills, service } = outcome;
  const count = (list, key, value) => list.filter((each) => each[key] === value).length;
  const figures = {
    ...{ gatewayKills: count(kills, "target", "gateway"), hostKills: count(kills, "target", "host") },
    ...{ refused429: count(service.refused, "status", 429), refused500: count(service.refused, "status", 500) },
    ...{ replies: sent.length, repeats: sent.length - new Set(sent.map(({ plain }) => plain)).size },
  };
  if (SOAK_MODE || SOAK_SEED) console.log(figures);
  // Or the run proved less than it says.
  expect(Math.min(...Object.values(figures)), JSON.stringify(figures)).toBeGreaterThan(0);
}, 600_000);

test("kills of the isolate hosts alone, one after another, lose nothing either", async () => {
  const kills = sized(4, 8);
  expectNothingLost(await soak({ messages: 14 * kills, chats: 10, kills, mode: "queue", seed, targets: ["host"] }));
}, 300_000);

test("a message that was acknowledged and not run at a kill is answered once, when the channel is ready again", async () => {
  const { service, home, gateway, model, ask } = await chatRig({
    ...{ channel: "telegram", start: startTelegram, owner: "7", config: { messages: { queue: { mode: "queue" } } } },
    respond: () => latch(),
  });
  for (const text of ["running", "waiting"]) service.say({ from: "7", text });
  await expect.poll(() => model.requests.length).toBe(1);
  await expect.poll(() => service.updates.pending).toEqual([]);
  await gateway.stop("SIGKILL");

  model.respond = wordsOf;
  const { get } = service.updates;
  const ready = latch();
  service.updates.get = (...request) => ready.then(() => get.apply(service.updates, request));
  await home.start();
  await expect.poll(() => home.query("SELECT 1 FROM outbox WHERE channel = 'telegram'")).toHaveLength(2);
  expect(service.sent).toEqual([]);
  ready.open();
  await ask({ from: "7", text: "next" }, "next");
  expect(service.sent.map(({ plain }) => plain)).toEqual(["running", "waiting", "next"]);
});
