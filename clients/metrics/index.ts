// Prometheus metrics. The core has checked the owner's credential, and nothing is loaded or counted until the first scrape.
import type { AddedRoutes } from "../../core/gateway/services.ts";
import { lazy } from "../../core/state/lazy.ts";

export const METRICS_ROUTES: AddedRoutes = async (app, services) => {
  const scraper = lazy(async () => (await import("./scrape.ts")).startScraping(services));
  for (const path of ["/metrics", "/api/diagnostics/prometheus"])
    app.get(path, async (_, reply) => reply.type("text/plain; version=0.0.4; charset=utf-8").send((await scraper())()));
};
