import { expect, test } from "vitest";
import { latch, scenario, sharedChats } from "../support/scenario.ts";
import { createDevice } from "../support/socket-client.ts";

const chat = sharedChats({ config: { gateway: { http: { endpoints: { chatCompletions: { enabled: true } } } } } });

function complete(gateway, body, headers = {}) {
  return fetch(`${gateway.url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${gateway.token}`, "content-type": "application/json", ...headers },
    body,
  });
}

test("a streamed completion that is asked for again halfway gives the whole answer", async () => {
  const rest = latch();
  async function* text() {
    yield "First half, ";
    await rest;
    yield "second half";
  }
  const { gateway, client } = await chat(() => ({ text: text() }));
  const body = JSON.stringify({ stream: true, user: "ann", messages: [{ role: "user", content: "hi" }] });
  const ask = () => complete(gateway, body, { "idempotency-key": "once" });
  await ask();
  await client.frame(({ payload }) => payload?.state === "delta");
  const again = await ask();
  rest.open(true);
  const chunks = (await again.text()).match(/(?<=^data: )\{.*/gm).map((json) => JSON.parse(json));
  expect(chunks.map(({ choices }) => choices[0].delta.content ?? "").join("")).toBe("First half, second half");
});

test("a completion with an Idempotency-Key and no user can be asked for again", async () => {
  const { gateway, model } = await chat();
  const body = JSON.stringify({ messages: [{ role: "user", content: "hi" }] });
  for (let attempt = 0; attempt < 2; attempt++) {
    const answer = await (await complete(gateway, body, { "idempotency-key": "only-once" })).json();
    expect(answer).toMatchObject({ choices: [{ message: { content: "echo hi" } }] });
  }
  expect(model.requests).toHaveLength(1);
});

test("long Idempotency-Keys that differ only at their ends get their own answers", async () => {
  const { gateway, model } = await chat();
  for (const content of ["one", "two", "one"]) {
    const body = JSON.stringify({ messages: [{ role: "user", content }] });
    const answer = await (await complete(gateway, body, { "idempotency-key": "a".repeat(600) + content })).json();
    expect(answer).toMatchObject({ choices: [{ message: { content: `echo ${content}` } }] });
  }
  expect(model.requests).toHaveLength(2);
});

test("JSON that is nested too deep is refused before it is parsed, on both transports", async () => {
  const { gateway, client } = await chat();
  const deep = "[".repeat(5000) + "]".repeat(5000);
  client.socket.send(`{"type":"req","id":"deep","method":"health","params":{"extra":${deep}}}`);
  const refusal = await client.frame(({ type, id }) => type === "res" && id !== client.hello.id);
  expect(refusal.error).toMatchObject({ code: "INVALID_REQUEST", message: expect.stringContaining("nested over") });
  const response = await complete(gateway, `{"messages":[{"role":"user","content":"hi"}],"extra":${deep}}`);
  expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringContaining("nested")]);
  expect((await client.say("hi")).text).toBe("echo hi");
});

test("a paired device's guesses at the password are throttled like anyone's", async () => {
  const auth = { mode: "password", password: "open sesame", rateLimit: { maxAttempts: 3 } };
  const { gateway } = await scenario({ config: { gateway: { auth } } });
  const device = createDevice();
  const paired = await gateway.connect({ device, auth: { password: auth.password }, scopes: ["operator.read"] });
  const { deviceToken } = paired.hello.payload.auth;
  const guess = async (password, scopes) =>
    (await gateway.connect({ device, auth: { deviceToken, password }, scopes })).hello;

  expect((await guess(auth.password, ["operator.write"])).ok).toBe(true);
  for (const wrong of ["a", "b", "c"]) expect((await guess(wrong, ["operator.admin"])).error.code).toBe("NOT_PAIRED");
  expect((await guess(auth.password, ["operator.admin"])).error?.code).toBe("NOT_PAIRED");
  expect((await guess(undefined, ["operator.read"])).ok).toBe(true);
});

test("a reply that never streamed, such as a short one or a command's, still comes on the assistant stream", async () => {
  const { client } = await chat(() => "NO");
  for (const [message, reply] of [
    ["Is it raining?", "NO"],
    ["/stop", "Nothing is running."],
  ]) {
    const id = await client.post(message);
    await client.wait(id);
    const events = client.events("agent").filter(({ runId, stream }) => runId === id && stream === "assistant");
    expect(events.map(({ data }) => data)).toEqual([{ text: reply, delta: reply }]);
  }
});

test("a client may choose only among agents.defaults.models, once the owner has listed some", async () => {
  const models = { "test/listed": { alias: "quick" } };
  const { client, model } = await scenario({ config: { agents: { defaults: { models } } }, mayReject: true });
  const answerOf = async (chosen) => {
    await client.request("agent", { message: "hi", idempotencyKey: chosen, model: chosen });
    return (await client.wait(chosen)).text;
  };
  expect(await answerOf("test/costly")).toMatch(/test\/costly is not among agents\.defaults\.models/);
  expect(model.rejected).toEqual([]);
  expect(await answerOf("test/test-model")).toBe("echo hi");
  // The stand-in does not know this one, so its refusal shows that claw asked.
  expect(await answerOf("quick")).toMatch(/test\/listed failed \(404\)/);
});
