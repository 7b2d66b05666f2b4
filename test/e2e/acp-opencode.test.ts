import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startTelegram } from "../stand-ins/telegram.ts";
import { chatRig } from "../support/chat.ts";
import { opencodeProgram } from "../support/opencode.ts";
import { testModel } from "../support/scenario.ts";

const OWNER = "1";
const KEY = "sk-opencode-0123456789abcdef";

test("OpenCode edits a file in its container once the chat allows it, and resumes after a restart", async () => {
  let notes = "";
  const itsModel = await testModel({
    key: KEY,
    respond({ tools, lastUserText, toolResults, messages }) {
      if (tools.length === 0) return "A title";
      if (lastUserText.includes("What did I ask")) return `You asked: ${messages[0].text}`;
      if (toolResults.length > 0) return "Mended.";
      return { toolCalls: [{ name: "edit", args: { filePath: notes, oldString: "teh", newString: "the" } }] };
    },
  });
  const { host } = new URL(itsModel.url);
  const options = { baseURL: `http://${host}/v1`, apiKey: "{env:MODEL_KEY}" };
  const settings = {
    model: "local/test-model",
    provider: { local: { npm: "@ai-sdk/openai-compatible", options, models: { "test-model": {} } } },
    permission: { edit: "ask" },
  };
  const offline = { OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_offline: "true" };
  const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings), ...offline };
  const opencode = { command: await opencodeProgram(), args: ["acp"], env };
  const { ask, sent, service, home, gateway, model, file } = await chatRig({
    ...{ channel: "telegram", start: startTelegram, owner: OWNER },
    files: { "workspace/app/notes.txt": "Mind teh gap\n" },
    config: { plugins: { entries: { acpx: { config: { agents: { opencode } } } } } },
  });
  notes = join(file("app"), "notes.txt");
  // A real project has a .git, which is read-only to it.
  const commit = "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm First";
  execFileSync("sh", ["-c", commit], { cwd: file("app"), env: { PATH: process.env.PATH } });
  await home.arrange(["secrets", "set", "MODEL_KEY", "--for", "acp:opencode"], { input: KEY });
  await home.arrange(["grants", "add", "acp:opencode", "--net", host, "--secret", "MODEL_KEY", "--yes"]);
  await home.arrange(["grants", "revoke", "acp:opencode", "--packages"]);

  /** OpenCode takes seconds to start, and far longer on a busy machine. */
  async function askIt(text, wanted) {
    const since = service.sent.length;
    await service.say({ from: OWNER, text });
    const answer = () => service.sent.slice(since).find(({ plain }) => wanted.test(plain ?? ""));
    await expect.poll(answer, { timeout: 150_000 }).toBeDefined();
    return answer();
  }

  await ask({ from: OWNER, text: "/acp spawn opencode --cwd app" }, "Spawned");
  const question = await askIt("Mend the typo", /Approval|fail/);
  expect(question.plain).toMatch(/acp:opencode[\s\S]*edit: .*notes\.txt/);
  expect(readFileSync(notes, "utf8")).toBe("Mind teh gap\n");
  service.press({ from: OWNER, messageId: question.messageId, label: "Allow once" });
  await sent("Mended.");
  expect(readFileSync(notes, "utf8")).toBe("Mind the gap\n");

  await gateway.stop();
  await home.start();
  const answer = await askIt("What did I ask?", /You asked|fail/);
  expect(answer.plain).toBe("You asked: Mend the typo");
  expect(model.requests).toEqual([]);
}, 360_000);
