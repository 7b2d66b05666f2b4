import { EventEmitter } from "node:events";
import { expect, test } from "vitest";
import { callWebhook } from "../../../../core/gateway/channels/webhook-call.ts";

test("200 requests wait for an account that is starting, each is handled once, and one more is refused at once", async () => {
  const link = { state: "connecting", handle: undefined };
  const handled = [];
  const links = Object.assign(new EventEmitter().setMaxListeners(0), {
    find: () => link,
    async call({ handle }, _method, request) {
      if (!handle) throw new Error("not connected");
      handled.push(request);
      return { status: 200 };
    },
  });
  const knock = (number) => callWebhook(links as never, { channel: "pipe", id: "default" } as never, number);
  const numbers = Array.from({ length: 200 }, (_, number) => number);
  const answers = numbers.map(knock);
  expect(await knock(200)).toEqual({ status: 503 });
  // News of another account wakes them all, and none may lose its place by it.
  links.emit("change");
  await new Promise(setImmediate);
  link.handle = "started";
  links.emit("change");
  await Promise.all(answers);
  expect(handled).toEqual(numbers);
});

test("requests that an account has yet to answer count too, and against that account alone", async () => {
  const answer = Promise.withResolvers();
  const link = { state: "connecting", handle: "given before its sandbox is ready" };
  const links = { find: () => link, call: () => answer.promise };
  const knock = (id) => callWebhook(links as never, { channel: "pipe", id } as never, {} as never);
  const answers = Array.from({ length: 200 }, () => knock("slow"));
  expect(await knock("slow")).toEqual({ status: 503 });
  answers.push(knock("other"));
  answer.resolve({ status: 200 });
  expect(await Promise.all(answers)).toEqual(Array(201).fill({ status: 200 }));
  expect(await knock("slow")).toEqual({ status: 200 });
});
