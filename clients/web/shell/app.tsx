import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { CanvasButton, CanvasPanel } from "../canvas/canvas-panel.tsx";
import { ChatPage } from "../chat/chat-page.tsx";
import { conversationFor, currentSessionKey, titleOf } from "../chat/sessions.ts";
import { hello, link } from "../gateway/link.ts";
import { SetupPage } from "../setup/setup-page.tsx";
import { setupStatus } from "../setup/status.ts";
import { IconButton } from "../widgets/icon.tsx";
import { Markdown } from "../widgets/markdown.tsx";
import { words } from "../words.ts";
import { route } from "./route.ts";
import { Sidebar } from "./sidebar.tsx";
import { SignIn } from "./sign-in.tsx";

export function App(): VNode {
  const state = link.value;
  if (state.kind === "signedOut") return <SignIn problem={state.problem} />;
  if (hello.value && setupStatus.value) return <Shell />;
  return (
    <main class="centred">
      <div class="splash" role="status">
        <img src="icon.svg" alt="" width="48" height="48" />
        <Markdown
          text={state.kind === "offline" ? (state.problem ?? words.shell.unreachable) : words.shell.connecting}
        />
      </div>
    </main>
  );
}

function Shell(): VNode {
  const drawerOpen = useSignal(false);
  const state = link.value;
  const sessionKey = currentSessionKey();
  const inSetup = route.value.page === "model" || !setupStatus.value?.ready;
  return (
    <div class="shell">
      <Sidebar open={drawerOpen} />
      <main class="page">
        <header class="page-header">
          <IconButton
            class="drawer-button"
            icon="menu"
            label={words.shell.showChats}
            onClick={() => (drawerOpen.value = true)}
          />
          <h1>{inSetup ? words.setup.model : titleOf(sessionKey)}</h1>
          <CanvasButton />
        </header>
        <div role="status">
          {state.kind === "offline" && <p class="banner">{state.problem ?? words.shell.reconnecting}</p>}
        </div>
        {inSetup ? <SetupPage /> : <ChatPage key={sessionKey} conversation={conversationFor(sessionKey)} />}
      </main>
      <CanvasPanel />
    </div>
  );
}
