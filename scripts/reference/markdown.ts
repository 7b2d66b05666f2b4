export const code = (text: string): string => (text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``);

/** Outside code spans, Markdown would take `<name>` for a tag and `*` for emphasis. */
export const prose = (text: string): string =>
  text.replace(/`[^`]*`|[<*]/g, (found) => (found.length === 1 ? `\\${found}` : found));

export function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replace(/\s+/g, " ").trim()).join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...rows.map(line)].join("\n");
}

export function page(title: string, introduction: string, sections: string[]): string {
  return `${[`# ${title}`, `${introduction} \`npm run reference\` makes this page from the source.`, ...sections].join("\n\n")}\n`;
}
