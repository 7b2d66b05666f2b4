// Charts of plain elements, which take the theme's colours and any width.
import type { VNode } from "preact";

export interface Point {
  label: string;
  value: number;
}

interface ChartProps {
  points: Point[];
  format(value: number): string;
}

const percent = (part: number, whole: number): string => `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`;

/** The first round number at or above it. */
function roundUp(value: number): number {
  if (value <= 0) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

export function Columns({ points, format, label }: ChartProps & { label: string }): VNode {
  const top = roundUp(Math.max(...points.map(({ value }) => value)));
  const marked = [points[0], points[Math.floor(points.length / 2)], points.at(-1)];
  return (
    <div class="columns" role="img" aria-label={label}>
      <div class="columns-scale">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{format(value)}</span>
        ))}
      </div>
      <div class="columns-plot">
        {points.map((point) => (
          <div key={point.label} title={`${point.label}: ${format(point.value)}`}>
            {point.value > 0 && <span style={{ height: percent(point.value, top) }} />}
          </div>
        ))}
      </div>
      <div class="columns-axis">
        {marked.map((point, at) => (
          <span key={at}>{point?.label}</span>
        ))}
      </div>
    </div>
  );
}

export function Bar({ label, text, part, whole }: { label: string; text: string; part: number; whole: number }): VNode {
  return (
    <li class="bar">
      <span class="clipped" title={label}>
        {label}
      </span>
      <span class="muted">{text}</span>
      <span class="bar-track">
        <span style={{ width: percent(part, whole) }} />
      </span>
    </li>
  );
}

export function Bars({ points, format }: ChartProps): VNode {
  const most = Math.max(...points.map(({ value }) => value));
  return (
    <ul class="box padded bars">
      {points.map(({ label, value }, at) => (
        <Bar key={at} label={label} text={format(value)} part={value} whole={most} />
      ))}
    </ul>
  );
}
