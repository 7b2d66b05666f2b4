// The pieces from which the config's schema is built.
import * as Type from "typebox";
import { ALIASES } from "../aliases.ts";

export type Options = Type.TSchemaOptions;

/** A key that has a default is always there in the type, and may be left out of the file. */
export function object<Keys extends Type.TProperties>(keys: Keys, options: Options): Type.TObject<Keys> {
  const { required: present = [], ...schema } = Type.Object(keys as Type.TProperties, options);
  const required = present.filter((key: string) => !("default" in (keys[key] ?? {})));
  return (required.length > 0 ? { ...schema, required } : schema) as Type.TObject<Keys>;
}

export function section<Keys extends Type.TProperties>(description: string, keys: Keys): Type.TObject<Keys> {
  return object(keys, { description, default: {} });
}

export function map<Value extends Type.TSchema>(
  value: Value,
  description: string,
  options?: Options,
): Type.TUnsafe<Record<string, Type.Static<Value>>> {
  return Type.Unsafe({ type: "object", description, additionalProperties: value, ...options });
}

/** One schema for both forms, since `anyOf` would report the faults of the form that was not meant. */
export function textOr<Value extends Type.TSchema>(
  value: Value,
  options: Options,
): Type.TUnsafe<string | Type.Static<Value>> {
  return Type.Unsafe({ ...value, type: ["string", "object"], ...options });
}

export function choice<const Value extends string>(
  values: readonly Value[],
  description: string,
  fallback?: NoInfer<Value>,
): Type.TUnsafe<Value> {
  const aliases = [...ALIASES].filter(([, meaning]) => values.includes(meaning as Value)).map(([alias]) => alias);
  return Type.Unsafe({ description, enum: [...values, ...aliases], ...(fallback && { default: fallback }) });
}

export const optional = Type.Optional;
export const text = (description: string, options?: Options): Type.TString => Type.String({ description, ...options });
export const flag = (description: string, fallback?: boolean): Type.TBoolean =>
  Type.Boolean({ description, ...(fallback !== undefined && { default: fallback }) });
export const count = (description: string, fallback?: number, options?: Options): Type.TInteger =>
  Type.Integer({ description, minimum: 1, ...(fallback !== undefined && { default: fallback }), ...options });
export const list = (description: string, fallback?: string[]): Type.TArray<Type.TString> =>
  Type.Array(Type.String(), { description, ...(fallback && { default: fallback }) });
export const anyKeys = (description: string): Type.TUnsafe<Record<string, unknown>> => map(Type.Unknown(), description);

export const SECRET_SOURCES = ["env", "file", "exec", "store"] as const;

export const SecretRefSchema = object(
  {
    source: choice(SECRET_SOURCES, "Where the secret is kept"),
    provider: text("A name in secrets.providers", { default: "default" }),
    id: text("The variable's name, a JSON pointer or the program's name for it", { minLength: 1, maxLength: 256 }),
  },
  {},
);
export const secret = (description: string): Type.TUnsafe<string | Type.Static<typeof SecretRefSchema>> =>
  textOr(SecretRefSchema, { description, writeOnly: true });

/** The same keys with no defaults, so that what an agent leaves out comes from the general settings. */
export function withoutDefaults({
  default: _,
  properties,
  ...rest
}: {
  default?: unknown;
  properties?: object;
}): object {
  const inner = Object.entries(properties ?? {}).map(([key, schema]) => [key, withoutDefaults(schema)]);
  return properties ? { ...rest, properties: Object.fromEntries(inner) } : rest;
}
