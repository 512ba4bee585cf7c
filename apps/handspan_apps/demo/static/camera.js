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
    const next = () => {
      this.callback = this.video.requestVideoFrameCallback(next);
      this.onFrame();
    };
    next();
  }

  stop(reason = "The camera is off.") {
    this.video.cancelVideoFrameCallback(this.callback);
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    this.video.srcObject = null;
    this.onStopped(reason);
  }

  // The frame as the camera sees it; only the page mirrors it. toBlob would wait for the browser to be idle.
  jpeg() {
    const { video, canvas } = this;
    const shrink = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * shrink) || 1);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d", { alpha: false, willReadFrequently: true }).drawImage(video, 0, 0, width, height);
    const text = atob(canvas.toDataURL("image/jpeg", 0.8).split(",")[1]);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
  }
}
