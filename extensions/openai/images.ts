import { type Drawing, fromBase64, imagesOf, type MadeFile, ModelError, nearestShape, type Order } from "claw/sdk";
import type { ImagesResponse } from "openai/resources/images";
import { clientFor } from "./client.ts";

const SIZES = ["1024x1024", "1536x1024", "1024x1536"];
const DALL_E_SIZES = ["1024x1024", "1792x1024", "1024x1792"];

function fieldsOf(request: Order<Drawing>): Record<string, string | undefined> {
  const { model, prompt, size, quality, background, outputFormat } = request;
  const exact = size && /^\d+x\d+$/.test(size) ? size : undefined;
  if (model.includes("gpt-image")) {
    // Only the first generation has nothing but its three sizes.
    const chosen = (model.includes("gpt-image-1") ? undefined : exact) ?? nearestShape(request, SIZES);
    return { model, prompt, size: chosen, quality, background, output_format: outputFormat };
  }
  const chosen = model.startsWith("dall-e")
    ? nearestShape(request, DALL_E_SIZES)
    : (exact ?? nearestShape(request, SIZES));
  // Other models answer with a link unless told not to, and the link leads to a host that is not granted.
  return { model, prompt, size: chosen, response_format: "b64_json" };
}

function formOf(request: Order<Drawing>): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fieldsOf(request))) if (value) form.set(name, value);
  const images = imagesOf(request.references ?? []);
  for (const { data, mimeType } of images) {
    const file = new Blob([fromBase64(data)], { type: mimeType });
    form.append(images.length > 1 ? "image[]" : "image", file, mimeType.replace("/", "."));
  }
  return form;
}

export async function draw(request: Order<Drawing>, signal: AbortSignal): Promise<MadeFile> {
  const isEdit = imagesOf(request.references ?? []).length > 0;
  const answer = await clientFor(request.endpoint).post<ImagesResponse | null>(
    isEdit ? "/images/edits" : "/images/generations",
    { body: isEdit ? formOf(request) : fieldsOf(request), signal },
  );
  const image = answer?.data?.[0]?.b64_json;
  if (!image) throw new ModelError({ kind: "invalid", message: "The server's answer holds no image" });
  const { input_tokens: input = 0, output_tokens: output = 0 } = answer.usage ?? {};
  const format = image.startsWith("/9j/") ? "jpeg" : image.startsWith("UklGR") ? "webp" : "png";
  return { mimeType: `image/${format}`, bytes: fromBase64(image), usage: { input, output } };
}
