import type { VNode } from "preact";
import { AuditPage } from "../audit/audit-page.tsx";
import { ChannelsPage } from "../channels/channels-page.tsx";
import { FilesPage } from "../files/files-page.tsx";
import { JobsPage } from "../jobs/jobs-page.tsx";
import { LogsPage } from "../logs/logs-page.tsx";
import { MemoryPage } from "../memory/memory-page.tsx";
import { PermissionsPage } from "../permissions/permissions-page.tsx";
import { RegistryPage } from "../registry/registry-page.tsx";
import { SettingsPage } from "../settings/settings-page.tsx";
import { UsagePage } from "../usage/usage-page.tsx";
import type { IconName } from "../widgets/icon.tsx";
import type { PageProps } from "../widgets/page.tsx";
import type { PageName } from "./route.ts";

export const PAGES: Record<PageName, { icon: IconName; View(props: PageProps): VNode }> = {
  permissions: { icon: "shield", View: PermissionsPage },
  registry: { icon: "box", View: RegistryPage },
  channels: { icon: "chat", View: ChannelsPage },
  jobs: { icon: "clock", View: JobsPage },
  memory: { icon: "book", View: MemoryPage },
  files: { icon: "folder", View: FilesPage },
  usage: { icon: "chart", View: UsagePage },
  audit: { icon: "list", View: AuditPage },
  logs: { icon: "terminal", View: LogsPage },
  settings: { icon: "sliders", View: SettingsPage },
};
