// Gemini documents a subset of JSON Schema, and one keyword that it refuses fails the whole request.
import { fitToolSchema, type JsonSchema } from "claw/sdk";

const KEPT = ["type", "description", "minimum", "maximum", "minItems", "maxItems"];
/** References that each lead to several more would otherwise grow without bound. */
const MAX_REFERENCES = 200;

const asSchema = (value: unknown): JsonSchema => (typeof value === "object" && value ? (value as JsonSchema) : {});
const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function targetOf(root: JsonSchema, reference: string): JsonSchema {
  if (!reference.startsWith("#")) return {};
  const steps = reference.split("/").slice(1);
  return steps.reduce((at, step) => asSchema(at[step.replaceAll("~1", "/").replaceAll("~0", "~")]), root);
}

function merge(parts: JsonSchema[]): JsonSchema {
  const properties = Object.assign({}, ...parts.map((part) => part.properties));
  const required = parts.flatMap((part) => asList(part.required));
  return Object.assign({}, ...parts, Object.keys(properties).length > 0 && { properties, required });
}

export function toGeminiSchema(parameters: JsonSchema): JsonSchema {
  const root = fitToolSchema(parameters);
  let references = 0;

  /** With references written out, as far as they do not lead in a circle. */
  function convert(given: unknown, followed: string[]): JsonSchema {
    const schema = asSchema(given);
    const child = (value: unknown): JsonSchema => convert(value, followed);
    const own = Object.fromEntries(Object.entries(schema).filter(([key]) => KEPT.includes(key)));
    const choices = "const" in schema ? [schema.const] : asList(schema.enum);
    if (choices.length > 0 && choices.every((choice) => choice && typeof choice === "string")) own.enum = choices;
    else if (choices.length > 0)
      own.description = `${own.description ?? ""} (one of ${JSON.stringify(choices)})`.trim();
    if (schema.items) own.items = child(schema.items);
    if (schema.anyOf ?? schema.oneOf) own.anyOf = asList(schema.anyOf ?? schema.oneOf).map(child);
    if (schema.properties) {
      const entries = Object.entries(asSchema(schema.properties));
      own.properties = Object.fromEntries(entries.map(([name, property]) => [name, child(property)]));
    }
    own.required = schema.required;

    const reference = typeof schema.$ref === "string" ? schema.$ref : undefined;
    const follows = reference && !followed.includes(reference) && ++references <= MAX_REFERENCES;
    const target = follows ? [convert(targetOf(root, reference), [...followed, reference])] : [];
    const { required, ...merged } = merge([...target, ...asList(schema.allOf).map(child), own]);
    const known = [...new Set(asList(required))].filter((name) =>
      Object.hasOwn(asSchema(merged.properties), String(name)),
    );
    return known.length > 0 ? { ...merged, required: known } : merged;
  }
  return convert(root, []);
}
