import { expect } from "vitest";
import { trial } from "../trial.ts";

const job = "Serves a dashboard of agents and teams";
const fails =
  "It listens on a port of its own, which nothing outside its container reaches, and works through the `openclaw` command";

trial("@jiggai/kitchen", { job, fails }, async (start, refused) => {
  await start();
  await refused(/listens on port 7777/, async () =>
    expect((await fetch("http://127.0.0.1:7777/healthz")).ok).toBe(true),
  );
});
