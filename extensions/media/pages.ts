import { ClawError } from "claw/sdk";

/** The pages that `1-3,7,9-` names among `total`, in order. All of them if it is blank. */
export function choosePages(written: string, total: number): number[] {
  const parts = written.split(/[,;]/).filter((part) => part.trim());
  const isAll = parts.length === 0 || /^\s*all\s*$/i.test(written);
  const ranges = (isAll ? ["1-"] : parts).map((part) => {
    const [, from, dash, to] = /^(\d+) ?(?:([-–]) ?(\d+)?)?$/.exec(part.trim()) ?? [];
    const first = Number(from);
    const last = dash ? Number(to ?? Number.POSITIVE_INFINITY) : first;
    if (first >= 1 && last >= first) return { first, last };
    throw new ClawError(
      "BAD_PAGES",
      `"${part.trim()}" is not a page or a range of pages`,
      "Write it like 1-5 or 1,3,7-9",
    );
  });
  const pages: number[] = [];
  for (const { first, last } of ranges.sort((a, b) => a.first - b.first)) {
    for (let page = Math.max(first, (pages.at(-1) ?? 0) + 1); page <= Math.min(last, total); page++) pages.push(page);
  }
  return pages;
}
