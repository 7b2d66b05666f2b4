import { translated } from "../language.ts";

export const words = translated({
  en: {
    title: "Canvas",
    heading: (path: string): string => `Canvas: ${path}`,
    reload: "Reload the canvas",
    hide: "Hide the canvas",
    show: "Show the canvas",
  },
  zh: {
    title: "画布",
    heading: (path: string): string => `画布：${path}`,
    reload: "重新加载画布",
    hide: "隐藏画布",
    show: "显示画布",
  },
});
