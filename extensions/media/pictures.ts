// Makes any common image one that every provider takes.
import { ClawError, type ImageBlock, toBase64 } from "claw/sdk";
import { imageMeta } from "image-meta";

/** Four bytes a pixel: red, green, blue and opacity. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

// The tightest limits among the providers: Anthropic's 5 MiB of base64 for one, and Gemini's 20 MB for a request.
const MAX_BYTES = (5 * 2 ** 20 * 3) / 4;
const MAX_BYTES_TOGETHER = 14_000_000;
const MAX_SIDE = 8000;
/** Decoding more would not fit in the sandbox's memory. */
export const MAX_PIXELS = 40_000_000;
const JPEG_QUALITY = 85;
const SENT_AS_THEY_ARE: Record<string, ImageBlock["mimeType"]> = {
  png: "image/png",
  jpg: "image/jpeg",
  webp: "image/webp",
};
const CONVERTED = ["gif", "bmp", "tiff"];

/** Where a stored pixel belongs for each EXIF orientation: whether x and y swap, and which then run backwards. */
const TURNS = ["", "", "x", "xy", "y", "s", "sx", "sxy", "sy"];

/** Upright, and on white where it is transparent, since a JPEG keeps neither. */
function flatten({ data, width, height }: Pixels, orientation: number): Pixels {
  const [swaps, backX, backY] = ["s", "x", "y"].map((mark) => TURNS[orientation]?.includes(mark));
  const [across, down] = swaps ? [height, width] : [width, height];
  const flat = new Uint8Array(data.length).fill(255);
  for (let row = 0; row < height; row++) {
    for (let column = 0; column < width; column++) {
      const x = swaps ? row : column;
      const y = swaps ? column : row;
      const from = (row * width + column) * 4;
      const to = ((backY ? down - 1 - y : y) * across + (backX ? across - 1 - x : x)) * 4;
      const opacity = (data[from + 3] ?? 0) / 255;
      for (let colour = 0; colour < 3; colour++) flat[to + colour] = 255 - (255 - (data[from + colour] ?? 0)) * opacity;
    }
  }
  return { data: flat, width: across, height: down };
}

/** A JPEG of a file's bytes or of pixels, with neither side over `side`. */
export async function toJpeg(source: Uint8Array | Pixels, side: number, orientation = 1): Promise<ImageBlock> {
  const { PhotonImage, resize, SamplingFilter } = await import("@cf-wasm/photon/node");
  type Image = InstanceType<typeof PhotonImage>;
  const held: Image[] = [];
  const hold = (image: Image): Image => {
    held.push(image);
    return image;
  };
  const fromPixels = ({ data, width, height }: Pixels): Image => new PhotonImage(data as Uint8Array, width, height);
  try {
    const whole = hold(source instanceof Uint8Array ? PhotonImage.new_from_byteslice(source) : fromPixels(source));
    const scale = Math.min(1, side / Math.max(whole.get_width(), whole.get_height()));
    const width = Math.max(1, Math.round(whole.get_width() * scale));
    const height = Math.max(1, Math.round(whole.get_height() * scale));
    const small = scale < 1 ? hold(resize(whole, width, height, SamplingFilter.Triangle)) : whole;
    const flat = hold(fromPixels(flatten({ data: small.get_raw_pixels(), width, height }, orientation)));
    return { type: "image", mimeType: "image/jpeg", data: toBase64(flat.get_bytes_jpeg(JPEG_QUALITY)) };
  } finally {
    for (const image of held) image.free();
  }
}

function measure(bytes: Uint8Array): Partial<ReturnType<typeof imageMeta>> {
  try {
    return imageMeta(bytes);
  } catch {
    return {};
  }
}

/** The file as it is where that will do, as one of `count` in a request. Otherwise a copy of at most `side` pixels. */
export async function toImageBlock(name: string, bytes: Uint8Array, count: number, side: number): Promise<ImageBlock> {
  const { type = "", width, height, orientation } = measure(bytes);
  const mimeType = SENT_AS_THEY_ARE[type];
  if (!width || !height || !(mimeType || CONVERTED.includes(type))) {
    const remedy = "Convert it to one of those first, or use the pdf tool for a PDF";
    throw new ClawError("NOT_AN_IMAGE", `"${name}" is not a PNG, JPEG, WebP, GIF, BMP or TIFF image`, remedy);
  }
  const fits = bytes.length <= Math.min(MAX_BYTES, MAX_BYTES_TOGETHER / count) && Math.max(width, height) <= MAX_SIDE;
  if (mimeType && fits) return { type: "image", mimeType, data: toBase64(bytes) };
  if (width * height > MAX_PIXELS) {
    const message = `"${name}" has ${width}x${height} pixels, and at most 40 million can be scaled down`;
    throw new ClawError("IMAGE_TOO_LARGE", message, "Use a smaller copy");
  }
  return toJpeg(bytes, Math.min(side, MAX_SIDE), orientation).catch(() => {
    throw new ClawError("IMAGE_DAMAGED", `The image "${name}" is damaged or cut short`, "Get a complete copy of it");
  });
}
