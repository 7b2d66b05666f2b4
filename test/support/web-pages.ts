// What the tests of the web UI's pages share.
import { once } from "node:events";
import { createServer } from "node:http";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { textsOf } from "./browser.ts";
import { onEnd } from "./lifetime.ts";

/** A server on loopback that answers everything with `text`, and lists the paths that it was asked for. */
export async function startSite(text) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.end(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onEnd(() => server.close().closeAllConnections());
  return { host: `127.0.0.1:${server.address().port}`, asked };
}

export async function openPage(page: Page, name: string) {
  await page.locator(".page-links").getByRole("link", { name, exact: true }).click();
  await page.getByRole("heading", { level: 1, name }).waitFor();
}

/** Checks what the page shows now. axe comes in by the debugger, since the content policy lets in no script. */
export async function expectAccessible(page: Page) {
  await textsOf(page.locator(".loading")).toEqual([]);
  const isFirst = !(await page.evaluate(() => "axe" in window));
  if (isFirst) await page.evaluate(axe.source);
  // The sidebar is the same on each page. `region` is the slowest rule, and its findings are never serious.
  const options = { resultTypes: ["violations"], preload: false, rules: { region: { enabled: false } } };
  const violations = await page.evaluate(
    async ([context, options]) => (await window.axe.run(context, options)).violations,
    [{ exclude: isFirst ? [] : [".sidebar"] }, options],
  );
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
}
