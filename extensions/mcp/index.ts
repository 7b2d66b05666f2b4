import { defineExtension, type InstanceConfig } from "claw/sdk";
import { Server } from "./server.ts";

/** This code runs once for each server, as that server's principal. */
export default defineExtension((claw) => ({ foundTools: new Server(claw, claw.config as InstanceConfig) }));
