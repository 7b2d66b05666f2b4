// How the trials of limits ask a gateway, and read its answer.
import { expect } from "vitest";

export const saying = (words) => expect.stringContaining(words);

/** "ok", or the words of the refusal. */
export const faultOf = async (answer) => (await answer).error?.message ?? "ok";

export async function post({ url, token }, path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  return (await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** A tool's text or its refusal, with no model's window to clip it. */
export async function invoke(gateway, tool, args) {
  const { result, error } = await post(gateway, "/tools/invoke", { tool, args });
  return error?.message ?? result.content.map(({ text = "[image]" }) => text).join("\n");
}

export const countIn = (text, words) => text.split(words).length - 1;
