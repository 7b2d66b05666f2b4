import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { startService } from "../service.ts";
import { configure, trial } from "../trial.ts";

const job = "Opens a page in a Camofox server, reads it and clicks";
const needs =
  "The server runs outside, at `url`. Starting its own was not tried: an install script downloads the browser";

trial("@askjo/camofox-browser", { job, needs }, async (start) => {
  const server = await startService(
    {},
    {
      "POST /tabs": ({ body }) => ({ tabId: "t1", url: body.url }),
      "GET /tabs/t1/snapshot": () => ({ snapshot: '- button "Book a berth" [e1]' }),
      "POST /tabs/t1/click": () => ({ ok: true }),
    },
  );
  const { client } = await start({ commands: [configure("camofox-browser", { url: server.url, autoStart: false })] });
  expect(await useTool(client, "camofox_create_tab", { url: "https://marina.example/" })).toContain('"t1"');
  expect(await useTool(client, "camofox_snapshot", { tabId: "t1" })).toContain("Book a berth");
  await useTool(client, "camofox_click", { tabId: "t1", ref: "e1" });
  expect(server.bodies("POST /tabs/t1/click")).toEqual([{ ref: "e1", userId: "main" }]);
});
