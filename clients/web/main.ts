// Each feature keeps its state in signals beside its views, and follows the gateway from a `watch…` function.
import { h, render } from "preact";
import { watchCanvas } from "./canvas/canvas.ts";
import { watchApprovals } from "./chat/approvals.ts";
import { watchSessions } from "./chat/sessions.ts";
import { connect } from "./gateway/link.ts";
import { watchLanguage } from "./language.ts";
import { watchSetup } from "./setup/status.ts";
import { App } from "./shell/app.tsx";
import { readAddress } from "./shell/route.ts";
import { watchTheme } from "./shell/theme.ts";

watchLanguage();
watchTheme();
watchSetup();
watchSessions();
watchApprovals();
watchCanvas();

connect(readAddress());
addEventListener("hashchange", () => {
  const token = readAddress();
  if (token) connect(token);
});

render(h(App, null), document.getElementById("app") as HTMLElement);
