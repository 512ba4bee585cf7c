import { IS_PUBLIC } from "/handspan/settings.js";

// To be shown before the camera starts. It is "" when the server is this computer, and serves nobody else.
export function privacyNotice() {
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname);
  if (isLoopback && !IS_PUBLIC) return "";
  return `Your camera's video is sent to ${location.host}, which reads it and does not store it.`;
}
