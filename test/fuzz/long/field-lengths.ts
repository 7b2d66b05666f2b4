// Goes one past each length in docs/reference/fields.md, by the way that such a value really comes.
import { expect, test } from "vitest";
import { readManifest } from "../../../core/host/catalogue/manifest.ts";
import { boundsIn, SCHEMAS } from "../../../scripts/reference/fields.ts";
import { shared } from "../../support/lifetime.ts";
import { call, obedient } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { times } from "../inputs.ts";
import { faultOf } from "../outcomes.ts";
import { compromise, startTarget } from "../rig.ts";

const TEXTS = [
  "a",
  "A",
  "aa",
  "/a",
  "--a",
  "x-a",
  "a.log",
  "a.folders",
  "basic",
  "image/png",
  "http://a",
  "00000000-a",
];
const textFor = ({ pattern = "", minLength = 0 } = {}) =>
  TEXTS.map((text) => text.padEnd(minLength, "a")).find((text) => new RegExp(pattern, "u").test(text));

/** The least that fits a schema. */
function least(schema) {
  const { type, items, properties, required = [] } = schema;
  if (schema.anyOf) return least(schema.anyOf[0]);
  if (schema.enum || "const" in schema) return schema.enum?.[0] ?? schema.const;
  if (type === "string") return textFor(schema);
  if (type === "array")
    return Array.isArray(items) ? items.map(least) : times(schema.minItems ?? 0, () => least(items));
  if (type === "object") return Object.fromEntries(required.map((name) => [name, least(properties[name])]));
  return { boolean: true, null: null }[type] ?? schema.minimum ?? 1;
}

/** A value that fits a schema in all but this one bound. */
function past(schema, bound) {
  const { keyword, most, holder, path } = bound;
  const holds = (inner) => boundsIn(inner).some((each) => each.holder === holder && `${each.path}` === `${path}`);
  if (schema.anyOf) return past(schema.anyOf.find(holds), bound);
  if (path.length === 0) {
    if (keyword === "maxLength") return "a".repeat(most + 1);
    if (keyword === "maxItems") return times(most + 1, () => least(schema.items ?? {}));
    return Object.fromEntries(times(most + 1, (at) => [`a${at}`, "a"]));
  }
  const [key, ...rest] = path;
  const inner = (each) => past(each, { ...bound, path: rest });
  if (key !== "*") return Object.assign(least(schema), { [key]: inner((schema.properties ?? schema.items)[key]) });
  if (schema.items) return Object.assign(least(schema), [inner(schema.items)]);
  return { [textFor(schema.propertyNames)]: inner(Object.values(schema.patternProperties)[0]) };
}

const target = shared(async () => {
  const started = await startTarget();
  started.model.respond = obedient;
  return { ...started, rogue: await compromise(started.services) };
});

let sessions = 0;
const failureOf = (work) => Promise.try(work).then(() => "ok", String);
function answering(handler) {
  return ({ rogue, services }, method, value) => {
    rogue.handlers[method] = (_params, context) => handler(value, context);
    return failureOf(() => services.host.call("rogue", method, {}, { onItem() {} }));
  };
}

const WAYS = {
  "Gateway methods": ({ client }, method, params) => faultOf(client.send(method, params)),
  "Bundled tools": async ({ client }, tool, args) => (await client.say(call(tool, args), `s${++sessions}`)).text,
  Manifests: (_, name, manifest) =>
    failureOf(() => readManifest(tempFolder({ [name]: { runtime: "isolate", ...manifest } }))),
  "What an extension asks": ({ rogue }, method, params) =>
    failureOf(() => rogue.peer.call(method, "bytes" in params ? { ...params, bytes: Buffer.of(1) } : params)),
  "What an extension answers": answering((result) => result),
  "What an extension streams": answering((item, { emit }) => emit(item).then(() => null)),
};

test.each(Object.keys(SCHEMAS))("%s: a field that is too long is refused", async (heading) => {
  const parts = await target();
  const client = await parts.owner();
  const taken = [];
  const all = SCHEMAS[heading].flatMap(([name, schema]) => boundsIn(schema).map((bound) => [name, schema, bound]));
  for (const [name, schema, bound] of all) {
    const said = await WAYS[heading]({ ...parts, client }, name, past(schema, bound));
    if (!said.includes(`more than ${bound.most} `))
      taken.push(`${name} ${bound.path.join(".")}: ${said.slice(0, 300)}`);
    client.frames.length = 0;
  }
  expect([all.length > 0, taken]).toEqual([true, []]);
});
