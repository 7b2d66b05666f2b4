import fc from "fast-check";
import { expect, test } from "vitest";
import { classifyFailure, saysOverflow } from "../../sdk/provider/failure.ts";

const isOverflow = (message, said = "", status = 400) =>
  saysOverflow(classifyFailure({ status, message }), { messages: [{ text: said }] });

const SENTENCES = [
  "prompt is too long: 210000 tokens > 200000 maximum",
  "This model's maximum context length is 4096 tokens",
  "The input token count (9) exceeds the maximum number of tokens allowed (8).",
  "the request exceeds the available context size, try increasing it",
  "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
  "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
];

test.each(SENTENCES)("%j is an overflow, even when the conversation holds the same words", (sentence) => {
  expect([isOverflow(sentence), isOverflow(sentence, `Why do I get "${sentence}"?`)]).toEqual([true, true]);
  expect(isOverflow(`litellm.BadRequestError: ${sentence}`, "hello")).toBe(true);
  expect(isOverflow(sentence, "", 503)).toBe(false);
});

test("an error that quotes any part of the conversation is no overflow", () => {
  const quotings = [(text) => `Cannot parse ${JSON.stringify(text)}`, (text) => `Bad value: ${text}`];
  const piece = fc.oneof(fc.constantFrom(...SENTENCES, '"', "\n", "exceeds ", "context"), fc.string());
  const property = fc.property(fc.array(piece), fc.constantFrom(...quotings), fc.nat(40), (pieces, quote, start) => {
    const said = pieces.join("");
    return !isOverflow(quote(said.slice(start)), said);
  });
  fc.assert(property, { seed: 7 });
});
