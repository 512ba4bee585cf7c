// The live socket, which docs/http-api.md describes. It reconnects by itself.
import { JpegEncoder, Vp8Encoder } from "./encoders.js";
import { Pacing } from "./pacing.js";

const SILENCE_MS = 15000;
const UPGRADE_REQUIRED = 426;

export class Connection {
  // onRate hears a sentence when too few frames are being read, and "" when that is over.
  constructor({ path = "/handspan/live", onOpen, onMessage, onLost, onRate = () => {} }) {
    Object.assign(this, { path, onOpen, onMessage, onLost, onRate, failures: 0, hasVp8: "VideoEncoder" in window });
  }

  get isOpen() {
    return this.socket?.readyState === WebSocket.OPEN;
  }

  open() {
    if (this.socket) return;
    const socket = (this.socket = new WebSocket(location.origin.replace(/^http/, "ws") + this.path));
    this.pacing = new Pacing(performance.now());
    socket.onopen = () => {
      this.isBlocked = false;
      this.pingedAt = performance.now();
      socket.send(JSON.stringify({ type: "ping" }));
      this.onOpen();
    };
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this.heardAt = performance.now();
      if (message.type === "pong") return this.pacing.measured(this.heardAt - this.pingedAt);
      if (message.type === "frame" || message.type === "dropped") this.pacing.answered(message, this.heardAt);
      if (message.needs_key_frame && this.encoder) this.encoder.needsKeyFrame = true;
      if (message.type === "frame") this.failures = 0;
      this.onMessage(message);
    };
    socket.onclose = ({ reason }) => this.lose(reason);
  }

  close() {
    clearTimeout(this.retry);
    if (this.socket) Object.assign(this.socket, { onclose: null, onmessage: null, onopen: null }).close();
    this.closeEncoder();
    this.socket = null;
    this.tellRate("");
  }

  lose(reason) {
    this.close();
    this.retry = setTimeout(() => this.open(), Math.min(5000, 300 * 2 ** this.failures++));
    this.onLost(reason || (this.isBlocked ? "Something between you and the server does not let WebSockets through." : ""));
    // A browser never says why a socket failed. If the same address answers a plain request, the server is not why.
    if (!reason && this.failures > 1) {
      fetch(this.path).then(
        ({ status }) => (this.isBlocked = status === UPGRADE_REQUIRED && !this.isOpen),
        () => (this.isBlocked = false),
      );
    }
  }

  // A command with one value, or a whole message.
  send(type, value = "") {
    if (this.isOpen) this.socket.send(JSON.stringify(typeof type === "string" ? { type, value } : type));
  }

  // Call it for every frame of the camera; it sends those that the link and the server have room for.
  sendFrame(camera) {
    if (!this.isOpen) return;
    const { pacing } = this;
    const now = performance.now();
    if (!pacing.sentAt.length) this.heardAt = now;
    // A network that drops away closes nothing, so silence has to count as well.
    if (now - this.heardAt > SILENCE_MS) return this.lose("");
    pacing.offered(now);
    this.tellRate(pacing.notice);
    if (!pacing.hasRoom || this.encoder?.isBusy) return;
    const picture = camera.picture();
    try {
      this.encoder ??= this.newEncoder();
      this.encoder.encode(picture, now, pacing.bitrate);
    } catch (error) {
      if (!this.hasVp8) throw error;
      this.giveUpVp8();
    }
  }

  newEncoder() {
    const send = (bytes) => {
      if (!this.isOpen) return;
      this.pacing.sent(performance.now());
      this.socket.send(bytes);
    };
    // A browser takes back an encoder that has been idle, which says nothing against a new one.
    const fail = ({ name }) => (name === "QuotaExceededError" ? this.closeEncoder() : this.giveUpVp8());
    return this.hasVp8 ? new Vp8Encoder(send, fail) : new JpegEncoder(send);
  }

  giveUpVp8() {
    this.hasVp8 = false;
    this.closeEncoder();
  }

  closeEncoder() {
    this.encoder?.close();
    this.encoder = null;
  }

  tellRate(notice) {
    if (notice !== (this.notice ?? "")) this.onRate((this.notice = notice));
  }
}
