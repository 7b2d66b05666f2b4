// Metrics in Prometheus's text format, version 0.0.4.
export type Labels = Record<string, string>;

const MAX_VALUES = 50;
const MAX_VALUE_LENGTH = 100;

const quoted = (value: string): string => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export class Metric {
  readonly #name: string;
  readonly #head: string;
  readonly #samples = new Map<string, number>();
  readonly #values = new Map<string, Set<string>>();

  constructor(name: string, type: "counter" | "gauge" | "histogram", help: string) {
    this.#name = name;
    this.#head = `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
  }

  add(amount: number, labels: Labels = {}, suffix = ""): this {
    const pairs = Object.entries(labels).map(([label, value]) => `${label}=${quoted(this.#bounded(label, value))}`);
    const series = `${this.#name}${suffix}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""}`;
    this.#samples.set(series, (this.#samples.get(series) ?? 0) + amount);
    return this;
  }

  /** A series at zero lets an alert see its first rise. */
  expect(label: string, values: readonly string[]): this {
    for (const value of values) this.add(0, { [label]: value });
    return this;
  }

  toString(): string {
    return this.#head + [...this.#samples].map(([series, value]) => `${series} ${value}\n`).join("");
  }

  /** A label keeps the first values that it is given, and calls the rest `other`. */
  #bounded(label: string, whole: string): string {
    const value = whole.slice(0, MAX_VALUE_LENGTH).toWellFormed();
    const known = this.#values.get(label) ?? new Set();
    if (known.size < MAX_VALUES) this.#values.set(label, known.add(value));
    return known.has(value) ? value : "other";
  }
}

export class Histogram extends Metric {
  readonly #bounds: number[];

  constructor(name: string, help: string, bounds: number[]) {
    super(name, "histogram", help);
    this.#bounds = bounds;
    this.observe(0, 0);
  }

  observe(value: number, times = 1): void {
    for (const bound of this.#bounds) this.add(value <= bound ? times : 0, { le: String(bound) }, "_bucket");
    this.add(times, { le: "+Inf" }, "_bucket")
      .add(value * times, {}, "_sum")
      .add(times, {}, "_count");
  }
}
