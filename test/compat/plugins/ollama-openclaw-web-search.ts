import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { startService } from "../service.ts";
import { trial } from "../trial.ts";

trial("@ollama/openclaw-web-search", { job: "Searches the web and fetches a page through Ollama" }, async (start) => {
  const url = "https://tides.example/brest";
  await startService(
    { port: 11434 },
    {
      "POST /api/experimental/web_search": ({ body }) => ({
        results: [{ title: `On ${body.query}`, url, content: "" }],
      }),
      "POST /api/experimental/web_fetch": ({ body }) => ({ title: "Brest", content: `The text of ${body.url}` }),
    },
  );
  const { client } = await start();
  expect(await useTool(client, "ollama_web_search", { query: "tides" })).toContain("1. On tides");
  expect(await useTool(client, "ollama_web_fetch", { url })).toContain(`The text of ${url}`);
});
