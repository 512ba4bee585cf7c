// The head, shoulders and arms behind the hands. Units are shoulder widths, from between the shoulders.
import { minus } from "./hand.js";

const SHIRT = "#33506b", SLEEVE = "#416482", SEAM = "#1b2c3d", FACE = "#dcd3cb", FEATURES = "#6b6058", HAIR = "#756a62";
const ARM_BONE = 0.74, IN_FRONT = 0.55;

function stroke(pen, colour, width, path) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke(new Path2D(path));
}

function fill(pen, colour, path) {
  Object.assign(pen, { fillStyle: colour }).fill(new Path2D(path));
}

const oval = (x, y, across, down) => `M${x - across} ${y}a${across} ${down} 0 1 0 ${2 * across} 0a${across} ${down} 0 1 0 ${-2 * across} 0`;

export function drawBody(pen, [x, y]) {
  fill(pen, SHIRT, "M-.15 -.17L-.46 -.08Q-.57 -.04 -.55 .15L-.45 3H.45L.55 .15Q.57 -.04 .46 -.08L.15 -.17Z");
  stroke(pen, "#cbc0b6", 0.25, `M${x} ${y}L0 -.17`);
  pen.save();
  pen.translate(x, y);
  fill(pen, HAIR, oval(0, -0.17, 0.255, 0.28));
  for (const part of [oval(-0.24, -0.04, 0.035, 0.065), oval(0.24, -0.04, 0.035, 0.065), oval(0, -0.045, 0.232, 0.315)]) {
    fill(pen, FACE, part);
    stroke(pen, FEATURES, 0.008, part);
  }
  fill(pen, FEATURES, oval(-0.095, -0.11, 0.022, 0.018) + oval(0.095, -0.11, 0.022, 0.018));
  stroke(pen, FEATURES, 0.012, "M-.14 -.165q.045 -.025 .09 -.005M.14 -.165q-.045 -.025 -.09 -.005M-.032 .008q.032 .025 .064 0M-.07 .115q.07 .03 .14 0");
  pen.restore();
}

// `side` is 1 for the signer's left. The elbow hangs down and out, and leans to the line of the hand.
export function elbowOf(side, joints) {
  if (!joints) return [0.58 * side, 0.8];
  const shoulder = [0.46 * side, 0.05, 0], wrist = [...joints[0].slice(0, 2), -IN_FRONT];
  const reach = minus(wrist, shoulder), length = Math.hypot(...reach);
  const [backX, backY] = minus(joints[0], joints[9]);
  const hang = [0.3 * side + 2 * backX, 1 + 2 * backY, 0.1];
  const along = hang.reduce((sum, value, axis) => sum + value * reach[axis], 0) / length ** 2;
  const out = minus(hang, reach.map((value) => value * along));
  const bend = Math.sqrt(Math.max(0, ARM_BONE ** 2 - length ** 2 / 4)) / Math.hypot(...out);
  return [0, 1].map((axis) => shoulder[axis] + reach[axis] / 2 + out[axis] * bend);
}

export function drawArm(pen, side, elbow, joints) {
  const wrist = joints?.[0] ?? [0.56 * side, 1.6];
  const gap = Math.min(1, 0.13 / Math.hypot(wrist[0] - elbow[0], wrist[1] - elbow[1]));
  const cuff = elbow.map((value, axis) => wrist[axis] + (value - wrist[axis]) * gap);
  for (const [colour, edge] of [[SEAM, 0.02], [SLEEVE, 0]]) {
    stroke(pen, colour, 0.21 + edge, `M${0.46 * side} .05L${elbow}`);
    stroke(pen, colour, 0.17 + edge, `M${elbow}L${cuff}`);
  }
}
