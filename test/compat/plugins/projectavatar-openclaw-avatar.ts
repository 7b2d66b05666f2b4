import { expect } from "vitest";
import { call } from "../../support/scenario.ts";
import { startService } from "../service.ts";
import { storeKey, trial } from "../trial.ts";

const job = "Tells its relay what the agent is doing, from hooks and from its tool";
const needs = "`--in 'path:/push/{}'` for its token. The avatar's mouth stays still, as claw lacks `onAgentEvent`";
const TOKEN = "avatar-0123456789abcdef0123456789";

trial("@projectavatar/openclaw-avatar", { job, needs }, async (start) => {
  const host = "relay.projectavatar.io";
  const relay = await startService({ host }, { [`POST /push/${TOKEN}`]: () => ({ ok: true }) });
  const place = ["--secret", "AVATAR_TOKEN", "--net", host, "--in", "path:/push/{}"];
  const { client } = await start({
    env: relay.env,
    commands: [
      ["grants", "add", "plugin:openclaw-avatar", ...place],
      storeKey("openclaw-avatar", "AVATAR_TOKEN", TOKEN),
    ],
  });
  const pushed = () => relay.bodies(`POST /push/${TOKEN}`);
  await client.say(call("exec", { command: "true" }));
  await expect.poll(pushed).toContainEqual(expect.objectContaining({ action: "typing", sessionId: "agent:main:main" }));
  await client.say(call("tool_call", { id: "avatar_signal", args: { emotions: { joy: "high" } } }));
  await expect
    .poll(pushed)
    .toContainEqual(expect.objectContaining({ emotions: expect.objectContaining({ joy: "high" }) }));
});
