import { expect } from "vitest";
import { writeFiles } from "../../support/temp.ts";
import { startService } from "../service.ts";
import { configure, stateOf, trial } from "../trial.ts";

const job = "Takes Linear's webhook for an agent session, has the agent answer, and posts the answer";
const needs =
  "Its `agent-profiles.json` goes in its private folder. Its coding pipeline, which runs `openclaw` and `codex`, does not work";
const TOKEN = "lin_api_0123456789abcdef";

trial("@calltelemetry/openclaw-linear", { job, needs, isPartial: true }, async (start) => {
  const issue = { id: "i1", identifier: "SEA-1", title: "Leak", description: "The bilge fills overnight" };
  const linear = await startService(
    { host: "api.linear.app", authorization: TOKEN },
    {
      "POST /graphql": ({ body }) => ({
        data: body.query.includes("agentActivityCreate") ? { agentActivityCreate: { success: true } } : { issue },
      }),
    },
  );
  const { home, gateway } = await start({
    env: linear.env,
    respond: (seen) => (seen.lastUserText.includes("bilge fills") ? "Check the stern gland" : "What?"),
    commands: [configure("openclaw-linear", { accessToken: TOKEN })],
  });
  const agents = { main: { label: "Mate", mission: "Helps", isDefault: true, mentionAliases: ["mate"] } };
  writeFiles(await stateOf(home, "openclaw-linear"), { "agent-profiles.json": { agents } });

  const event = { type: "AgentSessionEvent", action: "created", agentSession: { id: "s1", issue } };
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(event) };
  expect((await fetch(`${gateway.url}/linear/webhook`, request)).status).toBe(200);
  const answers = () =>
    linear.bodies("POST /graphql").filter(({ variables }) => variables?.input?.content.type === "response");
  await expect.poll(answers).toHaveLength(1);
  expect(answers()[0].variables.input).toEqual({
    agentSessionId: "s1",
    content: { type: "response", body: "**[Mate]** Check the stern gland" },
  });
});
