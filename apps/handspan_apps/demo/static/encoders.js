// A canvas to the bytes of one binary message: the time, then a frame of VP8 video or else a JPEG.
// VP8 cannot say whether its black is 16, as is usual, or 0, as in Chromium. Taken wrongly, a dim room is all black.
const [VP8_TAG, FULL_RANGE_VP8_TAG] = ["VP80", "VP8F"].map((tag) => new TextEncoder().encode(tag));
const JPEG_QUALITY = 0.8;
const DISCARDED_MS = 200; // an encoder may leave a frame out, and does not say so

function message(time, tag, length) {
  const bytes = new Uint8Array(8 + tag.length + length);
  new DataView(bytes.buffer).setFloat64(0, time / 1000, true);
  bytes.set(tag, 8);
  return [bytes, bytes.subarray(8 + tag.length)];
}

export class JpegEncoder {
  isBusy = false;

  constructor(onMessage) {
    this.onMessage = onMessage;
  }

  // toBlob would wait for the browser to be idle.
  encode(canvas, time) {
    const text = atob(canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1]);
    const [bytes, jpeg] = message(time, [], text.length);
    for (let i = 0; i < text.length; i++) jpeg[i] = text.charCodeAt(i);
    this.onMessage(bytes);
  }

  close() {}
}

// Throws if the browser has no WebCodecs, and calls onFailure if it turns out to have no VP8.
export class Vp8Encoder {
  needsKeyFrame = true;
  tag = VP8_TAG;
  lastMs = 1000; // how long the last frame took to come out
  inside = []; // the times of the frames that have not come out yet

  constructor(onMessage, onFailure) {
    const output = (chunk, { decoderConfig } = {}) => {
      if (decoderConfig) this.tag = decoderConfig.colorSpace?.fullRange ? FULL_RANGE_VP8_TAG : VP8_TAG;
      this.lastMs = performance.now() - chunk.timestamp / 1000;
      this.inside = this.inside.filter((time) => Math.round(1000 * time) > chunk.timestamp);
      const [bytes, frame] = message(chunk.timestamp / 1000, this.tag, chunk.byteLength);
      chunk.copyTo(frame);
      onMessage(bytes);
    };
    this.encoder = new VideoEncoder({ output, error: onFailure });
  }

  // A frame that queued here would only be late. Skipping it before it is encoded leaves no gap in the video.
  get isBusy() {
    // On a slow computer, frames that are only late must not be taken for discarded, or more would pile up behind them.
    return this.inside.length > 1 && performance.now() - this.inside.at(-1) < Math.max(DISCARDED_MS, 2 * this.lastMs);
  }

  encode(canvas, time, bitrate) {
    const { width, height } = canvas;
    const settings = `${width}x${height} at ${bitrate}`;
    if (settings !== this.settings) {
      this.encoder.configure({ codec: "vp8", width, height, bitrate, framerate: 30, bitrateMode: "constant", latencyMode: "realtime" });
      this.settings = settings;
    }
    const frame = new VideoFrame(canvas, { timestamp: Math.round(1000 * time), alpha: "discard" });
    try {
      this.encoder.encode(frame, { keyFrame: this.needsKeyFrame });
      this.inside.push(time);
      this.needsKeyFrame = false;
    } finally {
      frame.close();
    }
  }

  close() {
    if (this.encoder.state !== "closed") this.encoder.close();
  }
}
