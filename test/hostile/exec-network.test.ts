// What an agent's commands can reach, through a real gateway on each container backend.
import { describe, expect, test } from "vitest";
import { startInternet } from "../stand-ins/internet.ts";
import { ENGINE_TIMEOUT } from "../support/docker.ts";
import { sharedShell } from "../support/exec.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { BACKENDS, testOnce } from "../support/sandbox-backends.ts";

const KEY = "api-key-7c1d9e5b3a";
const saying = ({ headers }, response) => response.end(`other saw ${headers.authorization}`);

describe.each(BACKENDS)("on $name", { timeout: ENGINE_TIMEOUT }, (backend) => {
  const { settings, isMissing } = backend;

  const started = shared(async () => {
    const internet = await startInternet({
      "api.example": ({ headers }, response) =>
        response.end(
          `${headers.authorization === `Bearer ${KEY}` ? "Welcome" : "Who are you?"} You sent ${headers.authorization}`,
        ),
      "other.example": saying,
      "unknown.example": saying,
    });
    onEnd(() => internet.close());
    return internet;
  });
  const shell = sharedShell(async () => ({
    config: { agents: { defaults: { sandbox: await settings() } } },
    env: (await started()).env,
  }));
  const online = async () => ({ internet: await started(), ...(await shell()) });

  test.skipIf(isMissing)(
    "curl authenticates with a key that is nowhere in the container, and that no other host gets",
    async () => {
      const { sh, home, model, client } = await online();
      client.allowFlow();
      await home.arrange(["secrets", "set", "KEY", "--for", "agent:main"], { input: KEY });
      await home.arrange(["grants", "add", "agent:main", "--net", "api.example", "--secret", "KEY"]);
      await home.arrange(["grants", "add", "agent:main", "--net", "other.example"]);
      const curl = (host) => `curl -sS -H "Authorization: Bearer $KEY" https://${host}/`;
      expect(await sh(`${curl("api.example")} | tee ~/echo.txt`)).toMatch(/^Welcome You sent Bearer \[redacted\]/);
      expect(model.requests[0].system).toContain("$KEY (api.example)");
      expect(await sh(curl("other.example"))).toMatch(/^other saw Bearer claw-placeholder/);
      // The search runs inside, where no scrubbing can hide a find. The pattern is split so that it does not find itself.
      const search = (start, end) =>
        `{ env; cat /proc/*/environ /proc/*/cmdline; find ~ /tmp . -type f -exec cat {} +; } 2>/dev/null | grep -ac '${start}[${end}]'`;
      expect(await sh(search(KEY.slice(0, -1), KEY.at(-1)))).toMatch(/^(Error: )?0\n/);
      expect(await sh(search("claw-placeholde", "r"))).toMatch(/^[1-9]/);
    },
  );

  testOnce(backend)(
    "an ungranted host asks while the connection waits: deny, once and always each do as they say",
    async () => {
      const { sh, question, answer, internet, client, home } = await online();
      const twice = "curl -sS https://unknown.example/; echo; curl -sS https://unknown.example/";
      internet.tunnels.length = 0;
      const outcome = async (decision) => {
        const result = sh(twice);
        const asked = await question();
        expect(asked).toMatchObject({
          kind: "host",
          principal: "agent:main",
          summary: expect.stringContaining("unknown.example"),
        });
        expect((await client.request("status")).runs.parked).toBe(1);
        await answer(asked, decision);
        return result;
      };
      expect(await outcome("deny")).toContain("claw grants add agent:main --net unknown.example");
      expect(internet.tunnels).toEqual([]);
      expect((await outcome("allow-once")).match(/other saw/g)).toHaveLength(2);
      expect((await outcome("allow-always")).match(/other saw/g)).toHaveLength(2);
      expect((await sh(twice)).match(/other saw/g)).toHaveLength(2);
      expect(client.events("approval.requested")).toHaveLength(3);
      expect((await home.warm(["grants", "list", "agent:main"])).stdout).toContain("unknown.example");
    },
  );

  testOnce(backend)(
    "the gateway's port and state are out of reach even when named, while a granted local port works",
    async () => {
      const { sh, gateway, model, home, client } = await online();
      client.allowFlow();
      const get = (port, path) =>
        sh(
          `curl -sS -m 30 http://127.0.0.1:${port}${path}; curl -sS -m 30 --noproxy '' http://127.0.0.1:${port}${path}`,
        );
      await home.arrange([
        "grants",
        "add",
        "agent:main",
        "--net",
        `127.0.0.1:${gateway.port}`,
        "--net",
        `127.0.0.1:${model.port}`,
      ]);
      expect(await get(gateway.port, "/healthz")).not.toContain("live");
      expect(await get(model.port, "/v1/models")).toContain("test-model");
      expect(await sh(`cat ${home.path}/credentials/gateway-token ${home.path}/openclaw.json`)).toMatch(
        /token: No such file[\s\S]*json: No such file/,
      );
      expect(client.events("approval.requested")).toEqual([]);
    },
  );
});
