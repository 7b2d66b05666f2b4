// POST /v1/chat/completions: an agent behind the API that most model clients speak.

import { randomUUID } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import * as Type from "typebox";
import { imageFrom } from "../../core/gateway/images.ts";
import { orNull } from "../../core/gateway/methods/method.ts";
import type { Services } from "../../core/gateway/services.ts";
import { digestOf } from "../../core/state/digest.ts";
import { validate } from "../../core/state/validate.ts";
import { invalidRequest } from "../../sdk/protocol/error.ts";
import { COMMON_FIELDS, callItem, headerOf, type Item } from "./ask.ts";
import { errorBody, failedRun, failureText } from "./errors.ts";
import { type Answer, followText, openEvents, startTurn } from "./turn.ts";

const Part = Type.Object({
  type: Type.String(),
  text: Type.Optional(Type.String()),
  image_url: Type.Optional(Type.Object({ url: Type.String() })),
});
const Call = Type.Object({
  id: Type.String(),
  function: Type.Object({ name: Type.String(), arguments: Type.String() }),
});
const Message = Type.Object({
  role: Type.String(),
  content: orNull(Type.Union([Type.String(), Type.Array(Part)])),
  tool_calls: orNull(Type.Array(Call)),
  tool_call_id: orNull(Type.String({ maxLength: 512 })),
});
const Body = Type.Object({
  ...COMMON_FIELDS,
  messages: Type.Array(Message, { minItems: 1 }),
  stream_options: orNull(Type.Object({ include_usage: orNull(Type.Boolean()) })),
});

function itemsOf({ role, content, tool_calls, tool_call_id }: Type.Static<typeof Message>): Item[] {
  const parts: Type.Static<typeof Part>[] =
    typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  const attached: Item["attached"] = () => ({
    files: [],
    images: parts.flatMap(({ type, image_url: image }) => {
      if (type === "text") return [];
      if (image?.url.startsWith("data:")) return imageFrom(image.url, "The image");
      throw invalidRequest("A message may hold only text, and images as data: URLs");
    }),
  });
  const text = parts.flatMap((part) => part.text ?? []).join("\n");
  const calls = (tool_calls ?? []).map(({ id, function: called }) => callItem(id, called.name, called.arguments));
  return calls.length > 0 && !text ? calls : [{ role, text, callId: tool_call_id ?? undefined, attached }, ...calls];
}

const usageOf = ({ tokens: { input, output } }: Answer): object => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
});
const callsOf = ({ calls }: Answer): object[] =>
  calls.map(({ id, ...called }) => ({ id, type: "function", function: called }));
const finishOf = ({ calls }: Answer): string => (calls.length > 0 ? "tool_calls" : "stop");

export async function complete(request: FastifyRequest, reply: FastifyReply, services: Services): Promise<unknown> {
  const body = validate(Body, request.body, "INVALID_REQUEST", "The request is not valid");
  const { model, user, tools, tool_choice, messages } = body;
  const key = headerOf(request.headers, "idempotency-key") ?? `chatcmpl-${randomUUID()}`;
  // Cut, two long keys could be one, and the second request would get the first's answer.
  const id = key.length > 512 ? digestOf(key) : key;
  const turn = startTurn(
    { id, model, user, tools, tool_choice, items: messages.flatMap(itemsOf) },
    request,
    reply,
    services,
  );
  const common = { id, created: turn.created, model: model || "openclaw" };

  if (!body.stream) {
    const answer = await turn.answer;
    if (answer.outcome?.status !== "ok") return failedRun(answer.outcome, reply);
    const said =
      answer.calls.length > 0 ? { content: null, tool_calls: callsOf(answer) } : { content: answer.outcome.text };
    const choices = [{ index: 0, message: { role: "assistant", ...said }, finish_reason: finishOf(answer) }];
    return { ...common, object: "chat.completion", choices, usage: usageOf(answer) };
  }

  const write = openEvents(reply);
  const send = (event: object): void => write(`data: ${JSON.stringify(event)}\n\n`);
  const chunk = { ...common, object: "chat.completion.chunk" };
  const sendDelta = (delta: object, finish: string | null = null): void =>
    send({ ...chunk, choices: [{ index: 0, delta, finish_reason: finish }] });
  sendDelta({ role: "assistant", content: "" });
  const answer = await followText(turn, services, (content) => sendDelta({ content }));
  if (answer.outcome?.status === "ok") {
    for (const [index, call] of callsOf(answer).entries()) sendDelta({ tool_calls: [{ index, ...call }] });
    sendDelta({}, finishOf(answer));
    if (body.stream_options?.include_usage) send({ ...chunk, choices: [], usage: usageOf(answer) });
  } else {
    send(errorBody("api_error", failureText(answer.outcome)));
  }
  reply.raw.end("data: [DONE]\n\n");
  return reply;
}
