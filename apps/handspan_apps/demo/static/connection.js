// Enough to keep 30 frames a second going over a round trip of about 130 ms.
const MOST_IN_FLIGHT = 4;
const SILENCE_MS = 15000;

export class Connection {
  constructor({ onOpen, onMessage, onLost }) {
    Object.assign(this, { onOpen, onMessage, onLost, failures: 0 });
  }

  get isOpen() {
    return this.socket?.readyState === WebSocket.OPEN;
  }

  open() {
    if (this.socket) return;
    const socket = (this.socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/handspan/live`));
    this.inFlight = 0;
    socket.onopen = () => this.onOpen();
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "frame" || message.type === "dropped") this.inFlight--;
      this.failures = 0;
      this.heardAt = performance.now();
      this.onMessage(message);
    };
    socket.onclose = ({ reason }) => this.lose(reason);
  }

  close() {
    clearTimeout(this.retry);
    if (this.socket) Object.assign(this.socket, { onclose: null, onmessage: null, onopen: null }).close();
    this.socket = null;
  }

  lose(reason) {
    this.close();
    this.retry = setTimeout(() => this.open(), Math.min(5000, 300 * 2 ** this.failures++));
    this.onLost(reason);
  }

  send(type, value = "") {
    if (this.isOpen) this.socket.send(JSON.stringify({ type, value }));
  }

  sendFrame(takeJpeg) {
    if (!this.isOpen) return;
    const now = performance.now();
    if (this.inFlight === 0) this.heardAt = now;
    // A network that drops away closes nothing, so silence has to count as well.
    if (now - this.heardAt > SILENCE_MS) return this.lose("");
    if (this.inFlight >= MOST_IN_FLIGHT) return;
    const jpeg = takeJpeg();
    const frame = new Uint8Array(8 + jpeg.length);
    new DataView(frame.buffer).setFloat64(0, now / 1000, true);
    frame.set(jpeg, 8);
    this.inFlight++;
    this.socket.send(frame);
  }
}
