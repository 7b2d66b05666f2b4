import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { startService } from "../service.ts";
import { promptFor, trial } from "../trial.ts";

const job = "Puts each turn in its graph, and brings facts from there into another session's prompt";

trial("@robertogongora/graphiti", { job }, async (start) => {
  const facts = () => ({ facts: [{ name: "KEEPS", fact: graph.bodies("POST /messages")[0]?.messages[0].content }] });
  const graph = await startService(
    { port: 8100 },
    {
      "GET /healthcheck": () => ({ status: "healthy" }),
      "GET /episodes/core": () => [],
      "POST /messages": () => ({ success: true }),
      "POST /get-memory": facts,
      "POST /search": facts,
    },
  );
  const rig = await start({ commands: [["config", "set", "plugins.slots.contextEngine", "graphiti"]] });
  await rig.client.say("My boat is moored at the third pontoon in Brest");
  await expect.poll(() => graph.bodies("POST /messages")).toHaveLength(1);

  await rig.client.say("Let us talk about sailing this afternoon", "other");
  expect(await promptFor(rig, "Where is the boat?", "other")).toContain("third pontoon");
  expect(await useTool(rig.client, "graphiti_search", { query: "boat" })).toContain("third pontoon");
  expect((await rig.home.warm(["graphiti", "search", "boat"])).stdout).toContain("third pontoon");
});
