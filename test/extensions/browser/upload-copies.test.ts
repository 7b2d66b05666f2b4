import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { UploadCopies } from "../../../extensions/browser/upload-copies.ts";
import { onEnd } from "../../support/lifetime.ts";

test("the oldest copies make room for an upload, and one that was removed takes none", async () => {
  const copies = new UploadCopies(10);
  async function add(...texts) {
    const copy = await copies.add(texts.map((text) => ({ name: "a.txt", mimeType: "", buffer: Buffer.from(text) })));
    onEnd(copy.remove);
    return copy;
  }
  const left = (...made) =>
    made.flatMap(({ paths }) => paths.filter(existsSync).map((path) => `${readFileSync(path)}`));
  const [first, second] = [await add("aa", "bb"), await add("cccc")];
  expect(left(first, second)).toEqual(["aa", "bb", "cccc"]);
  const third = await add("dddd");
  expect(left(first, second, third)).toEqual(["cccc", "dddd"]);
  await third.remove();
  const fourth = await add("eeeeee");
  expect(left(second, third, fourth)).toEqual(["cccc", "eeeeee"]);
  expect(left(second, fourth, await add("larger than the room"))).toEqual(["larger than the room"]);
});
