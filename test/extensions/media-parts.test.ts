import { PhotonImage } from "@cf-wasm/photon/node";
import fc from "fast-check";
import { expect, test } from "vitest";
import { choosePages } from "../../extensions/media/pages.ts";
import { toJpeg } from "../../extensions/media/pictures.ts";
import { batchesOf } from "../../sdk/provider/batches.ts";

test.each([
  ["", [1, 2, 3, 4, 5]],
  [" 4, 1 - 2 ,2,", [1, 2, 4]],
  ["3-", [3, 4, 5]],
  ["2–999999999999", [2, 3, 4, 5]],
  ["9", []],
])("the pages %j of five are %j", (written, pages) => {
  expect(choosePages(written, 5)).toEqual(pages);
});

test.each(["0", "3-1", "1 2", "two", "-1"])("the pages %j are refused", (written) => {
  expect(() => choosePages(written, 5)).toThrow("is not a page");
});

test("any ranges give each page that they cover once, in order", () => {
  const range = fc.tuple(fc.integer({ min: 1, max: 30 }), fc.nat(10));
  const covers = fc.property(fc.array(range, { minLength: 1 }), (ranges) => {
    const all = Array.from({ length: 20 }, (_, index) => index + 1);
    const expected = all.filter((page) => ranges.some(([first, more]) => page >= first && page <= first + more));
    expect(choosePages(ranges.map(([first, more]) => `${first}-${first + more}`).join(), 20)).toEqual(expected);
  });
  fc.assert(covers, { seed: 7 });
});

test("a photo that was taken sideways is turned upright, and what is transparent becomes white", async () => {
  // Black on the left, and transparent on the right.
  const data = new Uint8Array(32 * 16 * 4).map((_, at) => (at % 4 === 3 && (at >> 2) % 32 < 16 ? 255 : 0));
  const jpeg = await toJpeg({ data, width: 32, height: 16 }, 100, 6);
  const turned = PhotonImage.new_from_byteslice(Buffer.from(jpeg.data, "base64"));
  const pixels = turned.get_raw_pixels();
  expect([turned.get_width(), turned.get_height(), pixels[0] < 9, pixels.at(-2) > 246]).toEqual([16, 32, true, true]);
});

test("batches keep every text in order, and pass a limit only for one text alone", () => {
  const keeps = fc.property(fc.array(fc.string({ unit: "grapheme" })), (texts) => {
    const batches = batchesOf(texts, { texts: 3, bytes: 30 });
    expect(batches.flat()).toEqual(texts);
    for (const batch of batches.filter(({ length }) => length > 1))
      expect(batch.length <= 3 && Buffer.byteLength(batch.join("")) <= 30).toBe(true);
  });
  fc.assert(keeps, { seed: 7 });
});
