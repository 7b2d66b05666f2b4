// Makes bad input of good: real samples, cut, spliced and mixed with the marks that their parsers look for.
import fc from "fast-check";
import { sized } from "../support/size.ts";

export const SEED = Number(process.env.FUZZ_SEED ?? 1);
/** How many times the usual number of inputs a long round gets. */
export const TIMES = Number(process.env.FUZZ_TIMES ?? 1);

export const MIB = 2 ** 20;
export const times = (count, each) => Array.from({ length: count }, (_, index) => each(index));

/** Options for `fc.assert`. */
export const rounds = (short, full) => ({ seed: SEED, numRuns: sized(short, full * TIMES) });

export const ODD_TEXTS = [
  ...[
    " ",
    "\n",
    "\r",
    "\r\n",
    "\t",
    "\0",
    "\ufeff",
    "\u00a0",
    "\u2028",
    "\u200b",
    "\u202e",
    "\u0301",
    "\ud83d",
    "😀",
    "中",
  ],
  ...["a", "0", "-", "_", ".", "/", "\\", '"', "'", "“", "$&", "%", "%00", "..", "-1", "1e999"],
  ...["__proto__", "constructor", "toString"],
];

const edit = (piece) => fc.record({ at: fc.nat(), cut: fc.oneof(fc.constant(0), fc.nat(12), fc.nat(200)), piece });

/** One of `samples` with a few stretches replaced by marks, or by stretches of another. */
export function mutatedText(samples, marks) {
  const sample = fc.constantFrom(...samples);
  const stretch = fc
    .tuple(sample, fc.nat(), fc.nat(80))
    .map(([text, at, length]) => text.substr(at % text.length, length));
  const mark = fc.oneof(fc.constantFrom(...marks), fc.constantFrom(...ODD_TEXTS));
  const run = fc.tuple(mark, fc.nat(70)).map(([text, count]) => text.repeat(count));
  return fc.tuple(sample, fc.array(edit(fc.oneof(mark, mark, stretch, run)), { maxLength: 6 })).map(([text, edits]) =>
    edits.reduce((whole, { at, cut, piece }) => {
      const start = at % (whole.length + 1);
      return whole.slice(0, start) + piece + whole.slice(start + cut);
    }, text),
  );
}

/** One of `samples` with a few bytes overwritten, and sometimes cut short. */
export function mutatedBytes(samples) {
  const byte = fc.oneof(fc.constantFrom(0, 1, 0x2e, 0x2f, 0x7f, 0x80, 0xff), fc.nat(255));
  const edits = fc.array(fc.tuple(fc.nat(), fc.array(byte, { minLength: 1, maxLength: 4 })), { maxLength: 4 });
  return fc.tuple(fc.constantFrom(...samples), edits, fc.option(fc.nat(), { freq: 2 })).map(([sample, edits, end]) => {
    const bytes = Buffer.from(sample);
    for (const [at, piece] of edits) Buffer.from(piece).copy(bytes, at % bytes.length);
    return end % 3 === 1 ? bytes.subarray(0, end % bytes.length) : bytes;
  });
}

/** As JSON, since only a parser makes `__proto__` a key like any other. */
const ODD_VALUES = [
  ...[
    "null",
    "true",
    "false",
    "0",
    "-1",
    "0.5",
    "2147483648",
    "9007199254740991",
    "1e300",
    '""',
    '" "',
    '"\\u0000"',
    '"\\ud83d"',
  ],
  ...[
    '"__proto__"',
    '"constructor"',
    '"toString"',
    '"../../x"',
    '"%"',
    `"${"x".repeat(5000)}"`,
    "[]",
    "[null]",
    "[[]]",
    "{}",
  ],
  ...[
    '{"__proto__":{"polluted":true}}',
    '{"constructor":{"prototype":{"polluted":true}}}',
    '{"toString":0}',
    '{"length":1e9}',
  ],
];
export const oddValue = fc.constantFrom(...ODD_VALUES).map((json) => JSON.parse(json));

function placesIn(value, path = []) {
  const inner = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return [path, ...inner.flatMap(([key, each]) => placesIn(each, [...path, key]))];
}

function replaced(value, [key, ...rest], next) {
  if (key === undefined) return next;
  const entries = Object.entries(value).map(([name, each]) => [name, name === key ? replaced(each, rest, next) : each]);
  return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
}

/** A value of `sound` with a few of its parts left out, or replaced by odd ones. */
export function mutatedValue(sound, most = 2) {
  const edits = fc.array(fc.tuple(fc.nat(), fc.option(oddValue, { nil: undefined })), { maxLength: most });
  return fc.tuple(sound, edits).map(([value, edits]) =>
    edits.reduce((whole, [at, next]) => {
      const places = placesIn(whole);
      return replaced(whole, places[(at + 1) % places.length], next);
    }, value),
  );
}

/** Values that mostly fit a JSON Schema, and so get past it. `known` gives real values for some keys. */
export function fitting(schema, known, key = "") {
  if (Object.hasOwn(known, key))
    return fc.oneof({ arbitrary: fc.constantFrom(...known[key]), weight: 7 }, fitting(schema, {}));
  const inner = (each, name = "") => fitting(each, known, name);
  if ("const" in schema) return fc.constant(schema.const);
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.anyOf) return fc.oneof(...schema.anyOf.map((each) => inner(each)));
  if (schema.type === "string") return fc.constantFrom("main", "x", ...ODD_TEXTS);
  if (schema.type === "boolean") return fc.boolean();
  if (schema.type === "null") return fc.constant(null);
  if (schema.type === "integer" || schema.type === "number")
    return fc.constantFrom(schema.minimum ?? -1, 1, 2, schema.maximum ?? Number.MAX_SAFE_INTEGER);
  if (Array.isArray(schema.items)) return fc.tuple(...schema.items.map((each) => inner(each)));
  if (schema.items)
    return fc.array(inner(schema.items), { minLength: schema.minItems, maxLength: (schema.minItems ?? 0) + 2 });
  if (!schema.properties) return oddValue;
  const fields = Object.entries(schema.properties).map(([name, each]) => [name, inner(each, name)]);
  return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] });
}

/** Text of any length: `[start, repeated, middle, repeated, end]`. */
export function stretched([start, opening, middle = "", closing = "", end = ""], length) {
  const room = length - start.length - middle.length - end.length;
  const count = Math.floor(room / (opening.length + closing.length));
  return start + opening.repeat(count) + middle + closing.repeat(count) + end;
}

/** Shapes for `stretched` that put a run, or a nest, into one of `samples`. */
export function shapes(samples, marks) {
  const mark = fc.oneof(
    { arbitrary: fc.constantFrom(...marks), weight: 2 },
    fc.constantFrom(...ODD_TEXTS.slice(0, 24)),
  );
  const unit = fc.array(mark, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(""));
  const maybe = (piece) => fc.oneof(fc.constant(""), piece);
  return fc
    .tuple(fc.constantFrom(...samples), fc.nat(), maybe(mark), unit, maybe(mark), maybe(unit))
    .map(([sample, at, lead, opening, middle, closing]) => {
      const cut = at % (sample.length + 1);
      return [sample.slice(0, cut) + lead, opening, middle, closing, sample.slice(cut)];
    });
}

/** What has been added to the prototypes that every value shares. */
export const inherited = () => [Object, Array, Function, String].flatMap(({ prototype }) => Object.keys(prototype));

/** The words of an error that a program's own mistake raises, as against a refusal. */
export const MISTAKE = new RegExp(
  "Cannot (read|set) propert|Cannot (convert|destructure|use 'in')|is not (a function|iterable)|call stack|" +
    "Invalid (time value|array length|URL)|SQLITE_|can only bind|datatype mismatch|must be of type|out of range|URI malformed",
);

/** Markdown whose cells number the square of its length. */
export const table = (side) => `${"|a".repeat(side)}\n${"|-".repeat(side)}\n${"a\n".repeat(side - 1)}\n`;
