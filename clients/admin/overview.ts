import * as Type from "typebox";
import { overviewOf } from "../cli/overview.ts";
import { handler } from "./handler.ts";

export const overview = handler(Type.Object({}), (_, { services }) =>
  overviewOf(services.home, services.supervisor.status()),
);
