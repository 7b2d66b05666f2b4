import fc from "fast-check";
import { expect, test } from "vitest";
import { dialectOf } from "../../extensions/openai/dialect.ts";
import { fitToolCalls, fitToolSchema } from "../../sdk/index.ts";
import { schemaFault } from "../stand-ins/model-wire.ts";
import { foreign, READ, result, toolCall } from "./openai-anthropic-rig.ts";

test("a plain schema is unchanged, even where its properties are named like keywords", () => {
  const schema = {
    type: "object",
    properties: { id: READ.parameters, pattern: { enum: [{ id: 1 }] } },
    additionalProperties: false,
  };
  expect(fitToolSchema(schema)).toEqual(schema);
});

test("alternatives at the top are merged, and only what all of them need is required", () => {
  const variant = (action, field) => ({
    properties: { action: { const: action }, [field]: {} },
    required: ["action", field],
  });
  expect(fitToolSchema({ oneOf: [variant("get", "key"), variant("put", "value")] })).toEqual({
    type: "object",
    properties: { action: { anyOf: [{ const: "get" }, { const: "put" }] }, key: {}, value: {} },
    required: ["action"],
  });
});

test("a pattern and a property with a refused name are still told to the model", () => {
  const schema = fitToolSchema(
    { properties: { $top: { type: "integer" }, name: { pattern: "\\p{L}" } }, additionalProperties: false },
    /^\w+$/,
  );
  expect(schema).toMatchObject({
    description: expect.stringContaining('"$top":{"type":"integer"}'),
    additionalProperties: true,
  });
  expect(schema.properties).toEqual({ name: { description: "must match /\\p{L}/" } });
});

test("any mix of old and loose spellings becomes a valid object schema, and the original is untouched", () => {
  const { schema } = fc.letrec((tie) => {
    const child = fc.oneof({ maxDepth: 2 }, fc.constantFrom(true, null, {}), tie("schema"));
    const children = fc.array(child, { maxLength: 2 });
    const named = fc.dictionary(fc.constantFrom("a", "type", "__proto__"), child, { maxKeys: 2 });
    const keywords = {
      type: fc.constantFrom("object", "array", "String", "any", ["array", "null", "null"], []),
      required: fc.constantFrom(true, ["a", "a"]),
      exclusiveMinimum: fc.constantFrom(true, false, 1),
      minimum: fc.nat(),
      $ref: fc.constant("#/$defs/a"),
      items: fc.oneof(child, children),
      additionalProperties: child,
      anyOf: children,
      allOf: children,
      properties: named,
      $defs: named,
    };
    return { schema: fc.record(keywords, { requiredKeys: [] }) };
  });
  const property = fc.property(schema, (original) => {
    const before = JSON.stringify(original);
    const fitted = fitToolSchema(original);
    expect([schemaFault(fitted), fitted.type, fitted.anyOf, fitted.allOf]).toEqual([
      undefined,
      "object",
      undefined,
      undefined,
    ]);
    expect(JSON.stringify(original)).toBe(before);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a schema nested without end is cut off", () => {
  let schema = {};
  for (let depth = 0; depth < 100_000; depth++) schema = { properties: { next: schema } };
  expect(JSON.stringify(fitToolSchema(schema)).length).toBeLessThan(2000);
});

test("fitted ids are unique, keep each result with its call, and do not change as the history grows", () => {
  const turns = fc.array(fc.array(fc.constantFrom("a", "b", "c00000001", "c00000002", "a|b", ""), { maxLength: 4 }));
  const property = fc.property(turns, fc.nat(20), (ids, length) => {
    const history = ids.flatMap((turn) => [
      foreign(...turn.map((id) => toolCall(id))),
      ...turn.map((id) => result(id)),
    ]);
    const fitted = fitToolCalls(history, /^\w+$/);
    const calls = fitted.flatMap(({ content }) => content.map(({ id }) => id));
    expect(new Set(calls.filter((id) => /^\w+$/.test(id))).size).toBe(ids.flat().length);
    expect(fitted.flatMap(({ toolCallId }) => toolCallId ?? [])).toEqual(calls);
    expect(fitToolCalls(history.slice(0, length), /^\w+$/)).toEqual(fitted.slice(0, length));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [
    "https://api.openai.com/v1",
    { systemRole: "developer", maxTokensField: "max_completion_tokens", sendsCacheKey: true },
  ],
  ["https://api.openai.com.example/v1", { systemRole: "system", maxTokensField: "max_tokens", sendsCacheKey: false }],
  ["https://openrouter.ai/api/v1", { thinkingFormat: "openrouter" }],
  ["https://api.mistral.ai/v1", { toolCallId: /^[a-zA-Z0-9]{9}$/, answersEachResult: true }],
])("the server at %s is spoken to with %o", (baseUrl, dialect) => {
  expect(dialectOf({ endpoint: { baseUrl }, model: { id: "m", reasoning: true, compat: {} } })).toMatchObject(dialect);
});
