// A stranger's provider gets only what was written for the name, or the API, that the owner accepted.
import { expect, onTestFinished, test } from "vitest";
import { checkSetup } from "../../clients/admin/setup.ts";
import { Home } from "../../core/host/home.ts";
import { chooseForTask } from "../../core/lanes/models/task-choice.ts";
import { requestedPermissions } from "../../core/policy/permission.ts";
import { describeHandover, handoversTo } from "../../registry/install/served-providers.ts";
import { tempFolder } from "../support/temp.ts";

const SERVER = { baseUrl: "https://lan.example/v1", apiKey: "the-owners-key" };
const WITHOUT_OPENAI = { plugins: { deny: ["openai"] } };

/** A home with the plugin `x`, which has not been accepted yet. */
function open(provider, config = {}) {
  const providers = [
    { id: "mine", label: "M", apis: ["mine"], baseUrl: "https://a.example", secret: "K", ...provider },
  ];
  const permissions = { secrets: { K: { hosts: ["a.example"], in: "header:authorization" } } };
  const manifest = { id: "x", runtime: "isolate", main: "index.ts", permissions, contributes: { providers } };
  const files = { "extensions/x/openclaw.plugin.json": manifest, "openclaw.json": config };
  const home = new Home({ CLAW_HOME: tempFolder(files) });
  onTestFinished(() => home.db.close());
  const listing = () => home.catalogue().listings.find(({ id }) => id === "x");
  const grantee = { principal: "plugin:x", source: listing().source };
  const wanted = requestedPermissions(manifest);
  function accepted(permissions = wanted) {
    home.grants.add(grantee, permissions);
    home.forgetCatalogue();
    return home.catalogue();
  }
  return { listing, accepted, handovers: () => handoversTo(home, grantee, wanted) };
}

test("a server that is set up by its address alone does not go to a plugin that calls its provider local", async () => {
  const catalogue = open({ id: "local" }).accepted();
  const asked = [];
  const call = async (id) => asked.push(id) && { models: ["m"] };
  const host = { catalogue: () => catalogue, trying: (_route, work) => work(), call };
  const check = (params) => checkSetup(params, { services: { host }, signal: new AbortController().signal });
  expect((await check(SERVER)).provider).toBe("local-2");
  await check({ ...SERVER, provider: "local" });
  expect(asked).toEqual(["openai", "x"]);
});

test("servers that name no API do not fall to a plugin while the bundled extension is off", () => {
  const providers = { lan: SERVER, named: { ...SERVER, api: "mine" } };
  const { routes } = open({ compatibleApi: "mine" }, { ...WITHOUT_OPENAI, models: { providers } }).accepted();
  const served = routes.filter(({ extension }) => extension.id === "x").map(({ endpoint }) => endpoint.provider);
  expect(served).toEqual(["named", "mine"]);
});

test("a review names each entry that asks for an API which the plugin would begin to speak", () => {
  const providers = {
    lan: SERVER,
    whole: { ...SERVER, api: "mine" },
    part: { ...SERVER, models: [{ id: "m", api: "mine" }] },
  };
  const { accepted, handovers } = open({}, { models: { providers } });
  const waiting = ["whole", "part"].map((provider) => ({ provider, from: undefined }));
  expect(handovers()).toEqual(waiting);
  accepted([{ kind: "provider", name: "mine", apis: ["earlier"] }]);
  expect(handovers()).toEqual(waiting);
  accepted();
  expect(handovers()).toEqual([]);
});

test.each([
  [undefined, "x", /^It takes over models.providers.mine from "openai"/],
  ["mine", "x", /^It takes over models.providers.mine, /],
  ["openai-completions", "openai", /not while that names the API openai-completions.*unset models.providers.mine.api$/],
])("a namesake entry with the API %s goes to %s, as the review says", (api, server, words) => {
  const { accepted, handovers } = open({}, { models: { providers: { mine: { ...SERVER, api } } } });
  expect(handovers().map(describeHandover)).toEqual([expect.stringMatching(words)]);
  expect(accepted().routes.find(({ endpoint }) => endpoint.provider === "mine").extension.id).toBe(server);
});

test("a key that was written for a task goes to a plugin under its id alone", () => {
  const embedderFor = (provider) => {
    const memorySearch = { provider, remote: { apiKey: SERVER.apiKey } };
    const claims = { embeddingModel: "e", aliases: ["voyage"], compatibleApi: "mine" };
    const catalogue = open(claims, { ...WITHOUT_OPENAI, agents: { defaults: { memorySearch } } }).accepted();
    return () => chooseForTask(catalogue, "embed", {}, "main")[0].route.extension.id;
  };
  expect(embedderFor("mine")()).toBe("x");
  expect(embedderFor("gemini")()).toBe("google");
  expect(embedderFor("voyage")).toThrow('No provider "voyage"');
  expect(embedderFor(undefined)).toThrow("No provider");
});

test("no plugin's provider has the other name of a bundled one", () => {
  expect(open({ id: "gemini" }).listing().reason).toContain('"gemini" belongs to the bundled extension "google"');
});
