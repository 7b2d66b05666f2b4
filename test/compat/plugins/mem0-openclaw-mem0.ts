import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { startService } from "../service.ts";
import { promptFor, storeKey, trial } from "../trial.ts";

const job = "Saves what the owner says to Mem0's platform, and recalls it in another session";
const KEY = "m0-0123456789abcdef";

trial("@mem0/openclaw-mem0", { job }, async (start) => {
  const saved = () => mem0.bodies("POST /v3/memories/add/").flatMap(({ messages }) => messages);
  const memories = () => saved().filter(({ role }) => role === "user");
  const mem0 = await startService(
    { host: "api.mem0.ai", authorization: `Token ${KEY}` },
    {
      "GET /v1/ping/": () => ({ status: "ok", user_email: "ann@example.com" }),
      "POST /v3/memories/add/": () => ({ status: "PENDING", event_id: "e1" }),
      "POST /v3/memories/search/": () => ({
        results: memories().map(({ content }, at) => ({ id: `m${at}`, memory: content, score: 0.9 })),
      }),
    },
  );
  const rig = await start({
    env: mem0.env,
    commands: [
      storeKey("openclaw-mem0", "MEM0_API_KEY", KEY),
      ["config", "set", "plugins.slots.memory", "openclaw-mem0"],
    ],
  });
  await rig.client.say("Please keep in mind that my boat is moored at the third pontoon in Brest");
  await expect.poll(memories).toHaveLength(1);
  expect(await promptFor(rig, "Where is the boat?", "other")).toMatch(/<relevant-memories>.*third pontoon/);
  expect(await useTool(rig.client, "memory_search", { query: "boat" }, "third")).toContain("third pontoon");
});
