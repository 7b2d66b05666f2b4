// The client scenarios of @modelcontextprotocol/conformance, against a gateway. The "client" that it starts only hands
// the server's address to this file, which does what an owner would. MCP_CONFORMANCE=all runs every scenario.

import { execFile, execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { ROOT } from "../../support/gateway.ts";
import { addServer, listen, logIn } from "../../support/mcp.ts";
import { SYSTEM_PATH } from "../../support/programs.ts";
import { call, sharedChats } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";

const CONFORMANCE = join(ROOT, "node_modules", "@modelcontextprotocol", "conformance", "dist", "index.js");
/** As docs/mcp.md lists them. */
const EXCEPTIONS = ["auth/cross-app-access-complete-flow"];
const USUAL = ["elicitation-sep1034-client-defaults"];
const RELAY = `const [, , owner, url] = process.argv;
  const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
  const { request } = process.getBuiltinModule("node:http");
  request(owner, { method: "POST", agent: false }, (told) => told.pipe(process.stdout)).end(JSON.stringify({ url, context }));`;

const all = () => execFileSync(process.execPath, [CONFORMANCE, "list", "--client"], { encoding: "utf8" });
const scenarios = process.env.MCP_CONFORMANCE === "all" ? all().match(/(?<=^ {2}- )\S+/gm) : USUAL;
const chats = sharedChats();

async function actAsOwner(scenario, { url, context }, { home, client }) {
  const name = "peer";
  const told = [];
  async function logInAsTold() {
    const input = context.client_secret ?? context.private_key_pem ?? "";
    const options = [
      ...(context.client_id ? ["--client-id", context.client_id, "--client-secret"] : []),
      ...(scenario.includes("client-credentials") ? ["--client-credentials"] : []),
    ];
    let { output } = await logIn(home, name, { options, input });
    // The scenario's login server is another one on loopback, which only the owner can allow.
    const remedy = /claw (grants add mcp:peer --net localhost:\d+)/.exec(output)?.[1];
    if (remedy) {
      await home.arrange(remedy.split(" "));
      ({ output } = await logIn(home, name, { options, input }));
    }
    told.push(output);
  }

  const oauth = { clientMetadataUrl: "https://conformance-test.local/client-metadata.json" };
  const { stderr } = await addServer(home, name, { url, oauth });
  told.push(stderr);
  if (stderr.includes("claw mcp login")) await logInAsTold();
  const asked = client.frame(({ event }) => event === "approval.requested");
  asked
    .then(({ payload }) => client.send("approvals.resolve", { id: payload.id, decision: "allow-once" }))
    .catch(() => {});
  const [tool] = JSON.parse((await home.warm(["mcp", "show", name, "--json"])).stdout).tools;
  const use = async () => told.push((await client.say(call(tool, { a: 2, b: 3 }))).text);
  if (tool) await use();
  if (tool && told.at(-1).includes("more scopes")) await logInAsTold().then(use);
  await home.arrange(["mcp", "remove", name]);
  return told.join("\n");
}

test.each(scenarios.filter((name) => !EXCEPTIONS.includes(name)))("the client scenario %s passes", async (scenario) => {
  const parts = await chats();
  let told = "";
  const owner = await listen(async (request, response) => {
    told = await actAsOwner(scenario, await json(request), parts).catch((error) => error.stack);
    response.end(told);
  });
  const cwd = tempFolder({ "relay.mjs": RELAY });
  const args = ["client", "--scenario", scenario, "--timeout", "80000", "--command", `node relay.mjs ${owner.url}`];
  const env = { PATH: `${dirname(process.execPath)}:${SYSTEM_PATH}`, HOME: cwd };
  const [error, report] = await new Promise<[unknown, string]>((resolve) =>
    execFile(process.execPath, [CONFORMANCE, ...args], { cwd, env }, (error, out, err) => resolve([error, out + err])),
  );
  expect(report, `${told}\n${report.slice(-3000)}`).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
  expect(error).toBeNull();
});
