import { expect } from "vitest";
import { startService } from "../service.ts";
import { configure, trial } from "../trial.ts";

const job = "Serves the Clawly app's methods: its connectors, and the gateway's settings";
const fails =
  "Its connectors work. The app also manages the gateway through it, by rewriting the config, which no plugin may";
const TOKEN = "clawly-0123456789abcdef";

trial("@2en/clawly-plugins", { job, fails }, async (start, refused) => {
  const service = await startService(
    { authorization: `Bearer ${TOKEN}` },
    { "GET /email/messages": ({ query }) => ({ messages: [{ subject: `About ${query.query}` }] }) },
  );
  const { client, home } = await start({
    commands: [
      configure("clawly-plugins", { clawlyApiBaseUrl: service.url, skillGatewayToken: TOKEN }),
      ["plugins", "enable", "clawly-plugins", "--yes"],
    ],
  });
  expect(await client.request("email.search", { query: "tides" })).toEqual({ messages: [{ subject: "About tides" }] });
  await client.send("clawly.config.setTimezone", { timezone: "Europe/Paris" });
  await refused(/only its own copy/, () => expect(home.read("openclaw.json")).toContain("Europe/Paris"));
});
