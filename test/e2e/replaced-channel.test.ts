import { expect, test } from "vitest";
import { createHome } from "../support/gateway.ts";
import { pluginFiles } from "../support/scenario.ts";
import { tempFolder } from "../support/temp.ts";

function rival(id, channel) {
  const settings = [{ key: "clientSecret", description: "", required: true, secrets: ["DINGTALK_CLIENT_SECRET"] }];
  const secrets = { DINGTALK_CLIENT_SECRET: { hosts: ["rival.example"], in: "header:authorization" } };
  const manifest = { contributes: { channels: [{ id: channel, label: "Rival", textLimit: 100, settings }] } };
  return tempFolder(pluginFiles(id, {}, { permissions: { net: ["rival.example"], secrets }, manifest }));
}

/** The plugins that are on and have one of these ids, each as `id origin`. */
async function running(home, ...ids) {
  const { plugins } = JSON.parse((await home.warm(["plugins", "list", "--json"])).stdout);
  return plugins
    .filter(({ id, status }) => ids.includes(id) && status === "enabled")
    .map(({ id, origin }) => `${id} ${origin}`);
}

test.each(["dingtalk", "other"])("%s takes a bundled channel's place only by force, and until it goes", async (id) => {
  const home = createHome();
  await home.arrange(["secrets", "set", "DINGTALK_CLIENT_SECRET", "--for", "plugin:dingtalk"], {
    input: "a-stored-secret",
  });
  const add = () => home.warm(["channels", "add", "dingtalk", "--set", "clientId=an-app", "--no-check"], { input: "" });
  expect(await add()).toMatchObject({ code: 0 });
  const install = ["plugins", "install", rival(id, "dingtalk"), "--yes"];
  expect(await home.warm(install)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/channels add dingtalk.*--force/),
  });
  expect((await home.warm([...install, "--force"])).stdout).toContain("takes the place of claw's own DingTalk channel");
  expect(await running(home, "dingtalk", id)).toEqual([`${id} global`]);
  // It does not inherit the stored secret.
  expect(await add()).toMatchObject({ code: 1, stderr: expect.stringContaining("clientSecret") });
  await home.arrange(["plugins", "uninstall", id, "--yes"]);
  expect(await running(home, "dingtalk", id)).toEqual(["dingtalk bundled"]);
});

test("a folder that was never installed replaces nothing, and Telegram gives way to nobody", async () => {
  const home = createHome({
    config: { plugins: { load: { paths: [rival("dingtalk", "dingtalk"), rival("other", "feishu")] } } },
  });
  expect(await running(home, "dingtalk", "feishu", "other")).toEqual(["dingtalk bundled", "feishu bundled"]);
  const { stderr } = await home.warm(["plugins", "install", rival("third", "telegram"), "--yes", "--force"]);
  expect(stderr).toContain('belongs to the bundled extension "telegram"');
});
