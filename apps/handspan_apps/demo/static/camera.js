const LONGEST_SIDE = 640;
const PROBLEMS = {
  NotAllowedError: "The camera is blocked. Allow it for this page in your browser, then try again.",
  NotFoundError: "No camera was found. Plug one in, or use the Upload tab.",
  NotReadableError: "The camera could not start. Another program may be using it.",
};

export class Camera {
  constructor(video, { onFrame, onStopped }) {
    Object.assign(this, { video, onFrame, onStopped, canvas: document.createElement("canvas") });
  }

  get isOn() {
    return Boolean(this.video.srcObject);
  }

  async start() {
    if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS.");
    try {
      this.video.srcObject = await navigator.mediaDevices.getUserMedia({
        video: { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { ideal: 30 } },
      });
    } catch (error) {
      throw new Error(PROBLEMS[error.name] ?? `The camera could not start: ${error.message}`);
    }
    this.video.srcObject.getVideoTracks()[0].onended = () => this.stop("The camera was disconnected.");
    await this.video.play();
    if (this.isOn) this.watch();
  }

  // Firefox before 132 has no callback for video frames, so there the camera is sampled at its own rate.
  watch() {
    const { video } = this;
    if (!video.requestVideoFrameCallback) {
      const rate = video.srcObject.getVideoTracks()[0].getSettings().frameRate || 30;
      const timer = setInterval(() => document.hidden || this.onFrame(), 1000 / Math.min(rate, 30));
      this.unwatch = () => clearInterval(timer);
      return;
    }
    const next = () => {
      const request = video.requestVideoFrameCallback(next);
      this.unwatch = () => video.cancelVideoFrameCallback(request);
      this.onFrame();
    };
    next();
  }

  stop(reason = "The camera is off.") {
    this.unwatch?.();
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    this.video.srcObject = null;
    this.onStopped(reason);
  }

  // What is sent: even, as video needs it.
  get size() {
    const { videoWidth, videoHeight } = this.video;
    const shrink = Math.min(1, LONGEST_SIDE / Math.max(videoWidth, videoHeight));
    const [width, height] = [videoWidth, videoHeight].map((side) => 2 * Math.round((side * shrink) / 2) || 2);
    return { width, height };
  }

  // The frame as the camera sees it; only the page mirrors it. Drawing it also turns a phone's picture upright.
  picture() {
    const { video, canvas } = this;
    const { width, height } = this.size;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false, willReadFrequently: true }).drawImage(video, 0, 0, width, height);
    return canvas;
  }
}
