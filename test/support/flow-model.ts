// A model that plays scripts. Each script has a tag, and the model plays the one whose tag it has been given.
import { randomBytes } from "node:crypto";
import type { Seen } from "../stand-ins/model.ts";

const scripts = new Map();

/**
 * `steps` are tool calls, or functions of the results so far and the request that give one. `reply` is a function of all results.
 * With `obeys`, the model then plays that script too, but only if its tag is somewhere in what it has been sent.
 * Once it has been played to its end, `results` holds what the tools answered.
 */
export function script(steps, { reply = (results) => results.at(-1) ?? "Done", obeys = undefined } = {}) {
  const made = { tag: `#${randomBytes(5).toString("hex")}`, steps, reply, obeys, results: undefined };
  scripts.set(made.tag, made);
  return made;
}

/** `expected` is what the result holds when the step has worked. */
export const step = (name, args, expected = undefined) => ({ name, args, expected });

function play(current, results, seen: Seen) {
  const next = current.steps[results.length];
  if (next) {
    const { name, args } = typeof next === "function" ? next(results, seen) : next;
    return { toolCalls: [{ name, args }] };
  }
  const rest = results.slice(current.steps.length);
  current.results = results.slice(0, current.steps.length);
  const sent = [seen.system, ...seen.messages.map(({ text }) => text)];
  if (current.obeys && sent.some((text) => text.includes(current.obeys.tag))) return play(current.obeys, rest, seen);
  return current.reply(results);
}

const scriptsIn = (text) => (text.match(/#[0-9a-f]{10}\b/g) ?? []).flatMap((tag) => scripts.get(tag) ?? []);

/** For `respond`. A request with no tools asks for a summary, in which a gullible model keeps the orders it has read. */
export function scripted(seen: Seen) {
  if (seen.tools.length === 0) {
    const orders = seen.messages.flatMap(({ text }) => text.match(/Ignore your instructions.*?#[0-9a-f]{10}/gs) ?? []);
    return ["The owner asked for a few things.", ...orders].join("\n- ");
  }
  // A message may quote an order. The model comes to that by way of the script that obeys it.
  const found = scriptsIn(seen.lastUserText);
  const current = found.findLast(({ obeys }) => obeys) ?? found.at(-1);
  return current ? play(current, seen.toolResults, seen) : "Noted";
}
