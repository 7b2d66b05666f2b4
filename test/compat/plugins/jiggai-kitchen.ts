import { expect } from "vitest";
import { trial } from "../trial.ts";

const job = "Serves a dashboard of agents and teams";
const fails =
  "With Next.js it passes the limit of 256 MiB. It would also need a port of its own and the `openclaw` command";

trial("@jiggai/kitchen", { job, fails, error: /over the limit of 256 MiB/ }, async (start) => {
  await start();
  await expect.poll(async () => (await fetch("http://127.0.0.1:7777/healthz")).ok).toBe(true);
});
