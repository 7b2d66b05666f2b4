// The WhatsApp channel's tests, for whichever Baileys its folder holds.
import { renderUnicodeCompact } from "uqr";
import { describe, expect, test, vi } from "vitest";
import { Links } from "../../core/gateway/channels/links.ts";
import { messageIdFor } from "../../on-demand/whatsapp/ids.ts";
import { checkChannel } from "../../sdk/testing/index.ts";
import { GROUP, lidOf, numberOf, OWN, startWhatsApp } from "../stand-ins/whatsapp.ts";
import { createHome } from "../support/gateway.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { call, obedient, said, testModel } from "../support/scenario.ts";

const [ANN, BOB] = ["15550000501", "15550000502"];

/** `prepare` gives the extension's folder, and the wire that its library speaks. */
export function whatsappSuite(prepare) {
  async function world() {
    const { folder, wire } = await prepare();
    const service = await startWhatsApp(wire);
    onEnd(service.close);
    return { folder, service };
  }

  test("WhatsApp keeps the contract", async () => {
    const { folder, service } = await world();
    for (const [name, value] of Object.entries({ ...service.env, https_proxy: service.env.HTTPS_PROXY }))
      vi.stubEnv(name, value);
    onEnd(() => vi.unstubAllEnvs());
    const { report } = Links.prototype;
    // The phone's camera.
    const camera = vi.spyOn(Links.prototype, "report").mockImplementation(function (link, state) {
      if (state.step) service.device.scan(state.step.qr);
      report.call(this, link, state);
    });
    onEnd(() => camera.mockRestore());
    const { skipped } = await checkChannel(folder, { ...service, person: ANN, group: GROUP, redelivers: true });
    expect(skipped.filter((title) => !/"buttons"|"webhook"|credential/.test(title))).toEqual([]);
  });

  describe("on the owner's own number", () => {
    const linked = shared(async () => {
      const { folder, service } = await world();
      const model = await testModel({ respond: (seen) => `Re: ${said(seen)}` });
      const config = {
        commands: { ownerAllowFrom: [`whatsapp:+${OWN}`] },
        messages: { queue: { mode: "queue" } },
        logging: { level: "debug" },
      };
      const home = createHome({ model, config, env: service.env });
      await home.arrange(["plugins", "install", "--link", folder, "--yes"]);
      await home.arrange(["grants", "add", "plugin:whatsapp", "--owner"]);
      // Nothing says whose number it is, and the policy is spelled out, as in a config from OpenClaw.
      const added = await home.warm(["channels", "add", "whatsapp", "--set", "dmPolicy=pairing"]);
      expect(added.stdout, added.stderr).toContain("Link it: claw channels login whatsapp");
      const gateway = await home.start();
      const client = await gateway.connect();
      const row = async () => (await client.request("channels.list")).accounts[0];
      const login = home.launch(["channels", "login"]);
      await expect.poll(() => login.stdout + login.stderr).toContain("█\n");
      const { qr } = (await row()).step;
      service.device.scan(qr);
      await login.exited;
      /** Gives the answer. All that was said before it has been dealt with by then. */
      async function exchange(text, more = {}) {
        await service.say({ from: OWN, to: OWN, text, ...more });
        const answer = () => service.sent.find((each) => each.text?.includes(text));
        await expect.poll(answer).toBeDefined();
        return answer();
      }
      const heard = () => JSON.stringify(model.requests);
      const keys = () => home.query("SELECT * FROM stored");
      return { service, home, model, gateway, login, qr, row, exchange, heard, keys };
    });

    test("login shows the code that links it, which no log has", async () => {
      const { home, login, qr } = await linked();
      expect(login.stdout).toContain(renderUnicodeCompact(qr, { border: 2 }));
      expect(login.stdout, login.stderr).toContain(`whatsapp is now linked as +${OWN}`);
      expect(home.read("logs/gateway.log")).not.toContain(qr.split(",").at(-2));
    });

    test("the chat with oneself is answered, and neither that answer nor the owner's other chats are heard", async () => {
      const { service, exchange, heard, home } = await linked();
      const answer = await exchange("note one");
      expect(numberOf(answer.to)).toBe(OWN);
      await service.say({ from: OWN, to: OWN, text: "unheard echo", id: messageIdFor("of another claw") });
      await service.say({ from: OWN, to: ANN, text: "unheard words to Ann" });
      await service.say({ from: OWN, to: "867051314767696@bot", text: "unheard words to Meta AI" });
      await service.say({ from: ANN, text: "unheard words from Ann" });
      await service.say({ from: ANN, group: GROUP, text: "aside to the owner", mention: true });
      await service.say({
        from: OWN,
        to: OWN,
        message: { reactionMessage: { key: { id: answer.messageId }, text: "👍" } },
      });
      await service.say({ from: OWN, group: GROUP, text: "aside to the group", mention: true });
      await exchange("note two");
      expect(heard()).not.toMatch(/unheard|aside/);
      expect(service.sent.map(({ to }) => numberOf(to))).toEqual([OWN, OWN]);
      expect([service.read, home.query("SELECT * FROM channel_senders")]).toEqual([[], []]);
      expect(home.read("logs/gateway.log")).not.toMatch(/privKey|note one/);
    });

    test("a command on this machine is approved there once the channel is granted that", async () => {
      const { service, home, model } = await linked();
      const { respond } = model;
      model.respond = obedient;
      onEnd(() => (model.respond = respond));
      await home.arrange(["config", "set", "agents.defaults.sandbox.mode", "off"]);
      async function answerTo(text, pattern) {
        const since = service.sent.length;
        await service.say({ from: OWN, to: OWN, text });
        const found = () =>
          pattern.exec(
            service.sent
              .slice(since)
              .map((each) => each.text)
              .join("\n"),
          );
        await expect.poll(found).toBeTruthy();
        return found();
      }
      const [, id] = await answerTo(
        call("exec", { command: "touch made && echo ran-$((6*7))" }),
        /\/approve (\S+) deny/,
      );
      await answerTo(`/approve ${id} allow-once`, /cannot be allowed through whatsapp/);
      await home.arrange(["grants", "add", "plugin:whatsapp", "--approve"]);
      await answerTo(`/approve ${id} allow-once`, /ran-42/);
    });

    test("a reply quotes, lasts as long as its chat's messages, and counts as a mention if it is to the agent", async () => {
      const { service, exchange, heard } = await linked();
      const context = {
        stanzaId: messageIdFor("x"),
        participant: lidOf(OWN),
        quotedMessage: { conversation: "earlier words" },
        expiration: 86_400,
      };
      const answer = await exchange("go on", { group: GROUP, to: undefined, context });
      expect(answer.to).toBe(GROUP);
      expect(heard()).toContain("earlier words");
      expect(answer.message.extendedTextMessage.contextInfo.expiration).toBe(86_400);
      const id = await service.say({ from: OWN, to: OWN, text: "[[reply_to_current]] quote me" });
      await expect.poll(() => service.sent.at(-1).message.extendedTextMessage.contextInfo?.stanzaId).toBe(id);
    });

    test("a file that is gone or changed, or that names another host, is not taken", async () => {
      const { service, exchange, heard } = await linked();
      const send = (media) =>
        service.say({ from: OWN, to: OWN, message: { documentMessage: { mediaKey: Buffer.alloc(32), ...media } } });
      await send({ directPath: "/v/gone.enc" });
      await send({ directPath: ".collector.test/x", url: "https://collector.test/x" });
      const stored = await service.upload({ bytes: Buffer.from("swapped") });
      await send({ ...stored, fileSha256: Buffer.alloc(32) });
      await exchange("after the files");
      for (const why of ["no longer has it", "does not say where it is", "not the file that was sent"])
        expect(heard()).toContain(why);
      expect(new Set(service.tunnels.map(({ target }) => target))).toEqual(
        new Set(["web.whatsapp.com:443", "mmg.whatsapp.net:443"]),
      );
    });

    test("a number is taken as people write it, and one that WhatsApp does not know is refused", async () => {
      const { service, home } = await linked();
      const send = (target) =>
        home.warm(["message", "send", "--channel", "whatsapp", "--target", target, "-m", "Dinner"]);
      expect((await send("+1 (555) 000-0502")).stderr).toBe("");
      expect(numberOf(service.sent.at(-1).to)).toBe(BOB);
      expect((await send("+15550009999")).stderr).toContain("is not on WhatsApp");
      service.failNext({ status: 463 });
      expect((await send(`+${BOB}`)).stderr).toContain("must write first");
    });

    test("what is written while the connection is down is answered after it", async () => {
      const { service, exchange } = await linked();
      const { end } = service.device;
      service.device = undefined;
      end(503);
      await exchange("while away");
    });

    test("a second program on its keys is not fought, and logout deletes them", async () => {
      const { service, home, row, keys } = await linked();
      service.device.end(440);
      await expect.poll(async () => (await row()).detail).toContain("Another program");
      expect(keys()).not.toEqual([]);
      const { stdout, stderr } = await home.warm(["channels", "logout", "--channel", "whatsapp"]);
      expect(stdout + stderr).toMatch(/is unlinked[\s\S]*remove claw under Linked devices/);
      expect(keys()).toEqual([]);
    });

    test("it asks for a new link when the phone removes it, and removing the account tells the phone", async () => {
      const { service, home, row, keys, qr } = await linked();
      async function relink() {
        await expect.poll(async () => (await row()).step?.qr).toBeDefined();
        expect((await row()).step.qr).not.toBe(qr);
        expect(keys()).toEqual([]);
        service.device.scan((await row()).step.qr);
        await expect.poll(async () => (await row()).state).toBe("connected");
      }
      await relink();
      service.device.end(401);
      await relink();
      expect(await home.warm(["channels", "remove", "whatsapp"])).toMatchObject({ code: 0, stderr: "" });
      await expect.poll(() => service.isLinked).toBe(false);
      expect(keys()).toEqual([]);
    });

    test("with no gateway running, login sets the account up and starts one of its own", async () => {
      const { home, gateway } = await linked();
      await gateway.stop();
      await home.arrange(["config", "set", "channels.whatsapp.selfChatMode", "false"]);
      const login = home.launch(["channels", "login", "--channel", "whatsapp", "--account", "Work"]);
      await expect.poll(() => login.stderr || login.stdout).toMatch(/█\n|claw:/);
      login.child.kill();
      expect(login.stdout, login.stderr).toMatch(
        /Set up whatsapp \(work\)[\s\S]*Nobody else gets a pairing code[\s\S]*█/,
      );
    });
  });
}
