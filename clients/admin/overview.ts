import { overviewOf } from "../cli/overview.ts";
import type { Handler } from "./handler.ts";

export const overview: Handler = async (_name, _params, { services }) =>
  overviewOf(services.home, services.supervisor.status());
