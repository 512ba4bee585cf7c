// Palm, then thumb to little finger; drawing.py has the same.
const COLOURS = ["#e2e8f0", "#f97316", "#14b8a6", "#3b82f6", "#a855f7", "#ec4899"];
const MOST_HEIGHT = 720;

export function clearSkeleton(canvas) {
  const pen = canvas.getContext("2d");
  pen.resetTransform();
  pen.clearRect(0, 0, canvas.width, canvas.height);
}

// Points are in thousandths of the picture's height. `followed` is the hand being read, if only one is.
export function drawSkeleton(canvas, video, { lines }, { points, followed, practice }) {
  const height = Math.min(MOST_HEIGHT, Math.round(canvas.clientHeight * devicePixelRatio)) || MOST_HEIGHT;
  const width = Math.round((height * video.videoWidth) / (video.videoHeight || 1));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  clearSkeleton(canvas);
  pen.scale(height / 1000, height / 1000);
  pen.lineCap = pen.lineJoin = "round";
  const wrongLine = 1 + (practice?.finger ?? -1);
  lines.forEach((line, index) => {
    const run = line.map((point) => points[point]);
    if (run.some((point) => !point)) return;
    const part = index % COLOURS.length;
    const isRead = followed === null || Math.floor(index / COLOURS.length) === followed;
    const isWrong = isRead && part > 0 && part === wrongLine;
    pen.globalAlpha = isRead ? 1 : 0.35;
    pen.strokeStyle = pen.fillStyle = isWrong ? "#ef4444" : COLOURS[part];
    pen.lineWidth = isWrong ? 18 : 7;
    pen.beginPath();
    run.forEach((point) => pen.lineTo(...point));
    pen.stroke();
    pen.beginPath();
    pen.arc(...run.at(-1), 7, 0, 2 * Math.PI);
    pen.fill();
  });
}
