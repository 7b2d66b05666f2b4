import { translated } from "../language.ts";

export const words = translated({
  en: {
    copy: "Copy",
    copied: "Copied",
    image: (alt: string): string => (alt ? `Image: ${alt}` : "Image"),
    loading: "Loading…",
    tryAgain: "Try again",
    close: "Close",
    cancel: "Cancel",
    now: "just now",
    agent: "Agent",
  },
  zh: {
    copy: "复制",
    copied: "已复制",
    image: (alt: string): string => (alt ? `图片：${alt}` : "图片"),
    loading: "正在加载…",
    tryAgain: "重试",
    close: "关闭",
    cancel: "取消",
    now: "刚刚",
    agent: "智能体",
  },
});
