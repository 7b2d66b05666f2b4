import type { Drawing } from "../protocol/models.ts";

function proportionOf(shape: string): number {
  const [width, height] = shape.split(/[x×:]/i).map(Number);
  return Math.log(Number(width) / Number(height));
}

/** Of a service's sizes (`1024x1536`) or ratios (`2:3`), the one nearest in proportion to what was asked, if any was. */
export function nearestShape({ size, aspectRatio }: Drawing, shapes: string[]): string | undefined {
  const wanted = [aspectRatio, size].map((shape) => proportionOf(shape ?? "")).find(Number.isFinite);
  if (wanted === undefined) return undefined;
  const distance = (shape: string): number => Math.abs(proportionOf(shape) - wanted);
  return shapes.toSorted((a, b) => distance(a) - distance(b))[0];
}
