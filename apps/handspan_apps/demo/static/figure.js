// Plays a figure, as drawing.py makes it, on a square canvas. The demo and the dashboard both draw with this.
import { drawArm, drawBody, elbowOf } from "./body.js";
import { handedness, mix, paintHand, palmLength } from "./hand.js";

const BACKGROUND = "#eef2f6";
const PAUSE_BEFORE = 0.3, PAUSE_AFTER = 0.5; // seconds
const FRAME_MS = 33, BUDGET_MS = 7; // A page of figures slows down before the camera does.
const ZOOMED_PALMS = 3.4;
const MOST_PIXELS = { still: 900, moving: 680 };

// How every figure on the page is shown. After a change, call redrawFigures().
export const view = { isMirrored: false, speed: 1, isPaused: false, isZoomed: false };

const visible = new Set();
const figureOf = new WeakMap();
const scratch = document.createElement("canvas");
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) isIntersecting ? visible.add(figureOf.get(target)) : visible.delete(figureOf.get(target));
  redrawFigures();
});
let request = 0;

export function redrawFigures() {
  for (const figure of visible) figure.isStale = true;
  request ||= requestAnimationFrame(tick);
}

function tick(now) {
  const began = performance.now();
  for (const figure of [...visible].sort((a, b) => a.drawnAt - b.drawnAt)) {
    if (figure.isStale || (figure.isPlaying && now - figure.drawnAt >= FRAME_MS - 2)) figure.advance(now);
    if (performance.now() - began > BUDGET_MS) break;
  }
  request = [...visible].some((figure) => figure.isStale || figure.isPlaying) ? requestAnimationFrame(tick) : 0;
}

export class Figure {
  // `options` overrides `view`, and may have `once`, `canZoom`, `turn` in degrees, `wrongFinger` from 0, and `onTime(share)`.
  constructor(canvas, options = {}) {
    Object.assign(this, { canvas, options, data: null, drawnAt: 0, time: 0 });
    figureOf.set(canvas, this);
    watcher.observe(canvas);
  }

  get settings() {
    return { ...view, ...this.options };
  }

  get isPlaying() {
    const { isPaused, once } = this.settings;
    return this.data?.seconds > 0 && !isPaused && !(once && this.time > this.data.seconds);
  }

  show(data) {
    this.data = data && prepared(data);
    this.canvas.dataset.frames = data?.frames.length ?? 0;
    this.replay();
    return this;
  }

  replay() {
    // A stroke's trail shows its movement, and its start shows the handshape best.
    this.time = this.settings.isPaused && !this.data?.trail ? (this.data?.seconds ?? 0) / 2 : -PAUSE_BEFORE;
    this.set({});
  }

  set(options) {
    Object.assign(this.options, options);
    this.isStale = true;
    request ||= requestAnimationFrame(tick);
  }

  seek(share) {
    this.time = share * this.data.seconds;
    this.set({});
  }

  advance(now) {
    const { speed, once, onTime } = this.settings, seconds = this.data?.seconds ?? 0;
    if (this.isPlaying) {
      const isMoving = this.time >= 0 && this.time <= seconds;
      this.time += Math.min(0.25, (now - this.drawnAt) / 1000) * (isMoving ? speed : 1);
      if (!once && this.time > seconds + PAUSE_AFTER) this.time = -PAUSE_BEFORE;
    }
    const share = seconds && Math.min(1, Math.max(0, this.time / seconds));
    if (this.isStale || share !== this.share) this.draw(share);
    Object.assign(this, { share, drawnAt: now, isStale: false });
    onTime?.(share);
  }

  draw(share) {
    const { canvas, data } = this, { isMirrored, isZoomed, canZoom, turn = 0, wrongFinger } = this.settings;
    // Twice the size that it is shown at, which smooths the edges.
    const side = Math.min(2 * canvas.clientWidth, MOST_PIXELS[data?.seconds ? "moving" : "still"]) || 1;
    if (canvas.width !== side || canvas.height !== side) canvas.width = canvas.height = side;
    const pen = canvas.getContext("2d");
    pen.resetTransform();
    Object.assign(pen, { fillStyle: BACKGROUND, lineCap: "round", lineJoin: "round" }).fillRect(0, 0, side, side);
    if (!data) return;
    if (isMirrored) pen.setTransform(-1, 0, 0, 1, side, 0);
    const hands = handsAt(data.frames, share).map((joints) => joints && turned(joints, turn));
    const { span, corner: [left, top] } = isZoomed && canZoom && data.seconds ? closeUp(data, share) : data, scale = side / span;
    const toPixels = ([x, y, z = 0]) => [(x - left) * scale, (y - top) * scale, z * scale];
    const elbows = hands.map((joints, index) => data.nose && elbowOf(index ? -1 : 1, joints));
    const inOwnUnits = (paint) => {
      pen.save();
      pen.transform(scale, 0, 0, scale, -left * scale, -top * scale);
      paint();
      pen.restore();
    };
    if (data.nose) {
      inOwnUnits(() => {
        drawBody(pen, data.nose);
        hands.forEach((joints, index) => drawArm(pen, index ? -1 : 1, elbows[index], joints));
      });
    }
    for (const index of [1 - data.leading, data.leading].filter((index) => hands[index])) {
      const isLeading = index === data.leading;
      const hand = { joints: hands[index].map(toPixels), size: Math.min(side, data.sizes[index] * scale), isRight: data.areRight[index], isLeading };
      const painted = paintHand({ ...hand, elbow: elbows[index] && toPixels(elbows[index]), wrongFinger: isLeading ? wrongFinger : undefined }, side);
      const { pixels, width, height } = painted;
      if (scratch.width < width || scratch.height < height) scratch.width = scratch.height = Math.max(width, height);
      scratch.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);
      pen.drawImage(scratch, 0, 0, width, height, painted.left, painted.top, width, height);
    }
    if (data.trail) inOwnUnits(() => drawTrail(pen, data));
  }
}

let marked;

// For a page that can only send HTML: plays each <canvas data-figure="JSON">, now and whenever one appears.
export function playMarkedFigures() {
  marked ??= new MutationObserver(playMarkedFigures);
  marked.observe(document.body, { childList: true, subtree: true });
  for (const canvas of document.querySelectorAll("canvas[data-figure]")) {
    new Figure(canvas).show(JSON.parse(canvas.dataset.figure));
    delete canvas.dataset.figure;
  }
}

// Unpacks the joints, and works out once what holds for the whole sign.
function prepared(data) {
  const unpack = (flat) => flat && Array.from({ length: 21 }, (_, joint) => flat.slice(3 * joint, 3 * joint + 3).map((value) => value / 1000));
  const frames = data.frames.map((hands) => hands.map(unpack));
  const tracks = [0, 1].map((index) => frames.map((hands) => hands[index]).filter(Boolean));
  // A palm looks shorter when it is tilted, and on a body the fingers need to be a little stout to be seen.
  const sizes = tracks.map((track) => track.map(palmLength).sort((a, b) => a - b)[Math.floor(0.8 * track.length)] * (data.nose ? 1.12 : 1) || 0);
  const body = data.nose ? [[-0.62, 0.45], [0.62, data.nose[1] - 0.44]] : [];
  // A hand at rest may hang far below, and is not worth making the rest small for.
  const shown = [...body, ...tracks.flat(2).filter(([, y]) => !data.nose || y < 1.2)];
  const areRight = tracks.map((track) => track.reduce((sum, joints) => sum + handedness(joints), 0) > 0);
  return { ...data, frames, sizes, ...squareAround(shown, Math.max(...sizes)), areRight, leading: Number(tracks[1].length >= 0.8 * tracks[0].length) };
}

// With room for hands whose palms are `size` long.
function squareAround(points, size) {
  const [low, high] = [Math.min, Math.max].map((pick) => [0, 1].map((axis) => points.reduce((best, point) => pick(best, point[axis]), points[0]?.[axis] ?? 0)));
  const span = Math.max(high[0] - low[0], high[1] - low[1], 1.7 * size) + 0.55 * size || 1;
  return { span, corner: low.map((value, axis) => (value + high[axis] - span) / 2) };
}

// Follows the leading hand, smoothly. The other shows when it comes near, which is when its shape matters.
function closeUp(data, share) {
  const { frames, leading, sizes } = data, span = ZOOMED_PALMS * sizes[leading];
  const seen = frames.map((hands, index) => [hands[leading], Math.exp(-Math.abs(index / (frames.length - 1) - share) / 0.08)]).filter(([joints]) => joints);
  const total = seen.reduce((sum, [, weight]) => sum + weight, 0);
  const middle = (axis) => seen.reduce((sum, [joints, weight]) => sum + (weight * (joints[0][axis] + 2 * joints[9][axis] + joints[8][axis])) / 4, 0) / total;
  return total ? { span, corner: [middle(0) - span / 2, middle(1) - span / 2] } : data;
}

function handsAt(frames, share) {
  const position = share * (frames.length - 1), part = position % 1;
  const [before, after] = [frames[Math.floor(position)], frames[Math.ceil(position)]];
  return before.map((joints, index) =>
    joints && after[index] ? joints.map((joint, at) => mix(joint, after[index][at], part)) : (part < 0.5 ? before : after)[index],
  );
}

function turned(joints, degrees) {
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((degrees * Math.PI) / 180)), [middle, , depth] = joints[9];
  return joints.map(([x, y, z]) => [middle + (x - middle) * cos - (z - depth) * sin, y, depth + (x - middle) * sin + (z - depth) * cos]);
}

// The path of the joint that draws a letter in the air.
function drawTrail(pen, { frames, trail, leading, span }) {
  Object.assign(pen, { strokeStyle: "#0f766e", lineWidth: span / 55 }).setLineDash([0, span / 32]);
  pen.beginPath();
  for (const hands of frames) if (hands[leading]) pen.lineTo(...hands[leading][trail].slice(0, 2));
  pen.stroke();
}
