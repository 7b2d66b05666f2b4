// The HTTP API for scripts and model clients. The core has checked the owner's credential before any of it runs.
import type { AddedRoutes } from "../../core/gateway/services.ts";

export const API_ROUTES: AddedRoutes = async (app, services) => (await import("./routes.ts")).addRoutes(app, services);
