// Paints a solid hand, pixel by pixel, so that whatever is nearer hides what is behind it.
// A hand is 21 joints of [x, y, z] in pixels, with y down and z away from the viewer.

const SKIN = [236, 184, 146], OTHER_SKIN = [205, 150, 112], THUMB = [247, 148, 72], WRONG = [239, 68, 68];
const NAIL = [255, 240, 232], INK = [74, 40, 24];
const LIGHT = [-0.33, -0.48, -0.81];
const PALM = 0;
// Radii at each joint of a finger, thumb first, in palm lengths.
const RADII = [
  [0.19, 0.145, 0.118, 0.1],
  [0.125, 0.108, 0.097, 0.085],
  [0.125, 0.11, 0.098, 0.086],
  [0.12, 0.104, 0.093, 0.082],
  [0.112, 0.093, 0.084, 0.075],
];

export const minus = (a, b) => a.map((value, axis) => value - b[axis]);
export const mix = (a, b, share) => a.map((value, axis) => value + (b[axis] - value) * share);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const unit = (a) => a.map((value) => value / (Math.hypot(...a) || 1));

export function palmLength(joints) {
  return [5, 9, 13, 17].reduce((sum, knuckle) => sum + Math.hypot(...minus(joints[knuckle], joints[0])), 0) / 4;
}

// Positive for a right hand and negative for a left, since fingers bend towards the palm's side.
export function handedness(joints) {
  const facing = cross(minus(joints[5], joints[0]), minus(joints[17], joints[0]));
  return [4, 8, 12, 16, 20].reduce((sum, tip) => sum + dot(minus(joints[tip], joints[0]), facing), 0);
}

// The rounded rods that a hand is made of. Rods of one part, and any rod with the palm, flow into each other.
function rods({ joints, size, isRight, elbow }) {
  const across = unit(minus(joints[5], joints[17]));
  const heel = (side) => joints[0].map((value, axis) => value + side * 0.1 * size * across[axis]);
  const rod = (from, to, first, last, part, nail) => ({ from, to, first: first * size, last: last * size, part, nail });
  const arm = unit(minus(elbow ?? mix(joints[9], joints[0], 2), joints[0]));
  const cuff = joints[0].map((value, axis) => value + 0.45 * size * arm[axis]);
  const all = [rod(cuff, joints[0], 0.25, 0.235, PALM), rod(heel(0), joints[1], 0.22, 0.19, PALM)];
  [5, 9, 13, 17].forEach((knuckle, index) => all.push(rod(heel(1 - index / 1.5), joints[knuckle], 0.19, 0.13, PALM)));
  for (const knuckle of [5, 9, 13]) all.push(rod(heel(0), mix(joints[knuckle], joints[knuckle + 4], 0.5), 0.19, 0.115, PALM));
  all.push(rod(joints[1], joints[2], RADII[0][0], RADII[0][1], PALM));
  for (const down of [0.35, 0.55, 0.75]) all.push(rod(joints[2], mix(joints[5], joints[0], down), 0.12, 0.14, PALM));
  RADII.forEach((radii, finger) => {
    for (let bone = finger ? 0 : 1; bone < 3; bone++) {
      const [from, to] = joints.slice(1 + 4 * finger + bone);
      let nail;
      if (bone === 2) {
        const along = unit(minus(to, from));
        const back = cross(along, across).map((value) => (isRight ? value : -value));
        // The thumb is turned a quarter of the way round from the fingers.
        const outward = finger ? back : mix(cross(unit(minus(joints[9], joints[0])), across).map((v) => (isRight ? v : -v)), across, 0.55);
        nail = unit(minus(outward, along.map((value) => value * dot(outward, along))));
      }
      all.push(rod(from, to, radii[bone], radii[bone + 1], 1 + finger, nail));
    }
  });
  return all;
}

// For each pixel, the nearest surface: how near, which way it faces, and what it belongs to.
class Surface {
  constructor(left, top, width, height) {
    const pixels = width * height;
    Object.assign(this, { left, top, width, height });
    this.near = new Float32Array(pixels).fill(-Infinity);
    this.facing = new Float32Array(3 * pixels);
    this.part = new Uint8Array(pixels);
    this.isNail = new Uint8Array(pixels);
  }

  add({ from, to, first, last, part, nail }, flow) {
    const { left, top, width, height, near, facing } = this;
    const [ax, ay, az] = [from[0] - left, from[1] - top, -from[2]];
    const [dx, dy, dz] = [to[0] - from[0], to[1] - from[1], from[2] - to[2]];
    const flat = Math.max(dx * dx + dy * dy, 1e-6), reach = Math.max(first, last);
    const lean = dz / Math.sqrt(flat * (flat + dz * dz));
    const x0 = Math.max(0, Math.floor(Math.min(ax, ax + dx) - reach)), x1 = Math.min(width - 1, Math.max(ax, ax + dx) + reach);
    const y0 = Math.max(0, Math.floor(Math.min(ay, ay + dy) - reach)), y1 = Math.min(height - 1, Math.max(ay, ay + dy) + reach);
    for (let y = y0; y <= y1; y++) {
      for (let x = x0; x <= x1; x++) {
        // A rod is a ball rolled along a line. `t` is where along it the ball that shows at this pixel is.
        const px = x - ax, py = y - ay, beside = (px * dx + py * dy) / flat;
        const girth = first + (last - first) * Math.min(1, Math.max(0, beside));
        const room = girth * girth - (px * px + py * py - beside * beside * flat);
        const t = Math.min(1, Math.max(0, beside + lean * Math.sqrt(Math.max(0, room))));
        const radius = first + (last - first) * t, ox = px - t * dx, oy = py - t * dy;
        const square = radius * radius - ox * ox - oy * oy;
        if (square <= 0) continue;
        const oz = Math.sqrt(square), at = y * width + x, gain = az + t * dz + oz - near[at];
        const other = this.part[at], flows = other === part || other === PALM;
        const blend = part === PALM ? 2.5 * flow : 0.3 * flow;
        const share = flows ? Math.min(1, 0.5 + gain / blend) : Number(gain > 0);
        if (share <= 0) continue;
        facing[3 * at] += (ox / radius - facing[3 * at]) * share;
        facing[3 * at + 1] += (oy / radius - facing[3 * at + 1]) * share;
        facing[3 * at + 2] += (-oz / radius - facing[3 * at + 2]) * share;
        if (gain <= 0) continue;
        near[at] = az + t * dz + oz;
        this.part[at] = part;
        this.isNail[at] = nail && t > 0.55 && ox * nail[0] + oy * nail[1] - oz * nail[2] > 0.72 * radius ? 1 : 0;
      }
    }
  }

  // Whether a line belongs between two pixels: at an edge, at a step in depth, or between two fingers.
  isEdge(at, beside, step) {
    const drop = this.near[at] - this.near[beside];
    const [own, other] = [this.part[at], this.part[beside]];
    return drop > step || (own !== other && drop > 0 && own !== PALM && other !== PALM);
  }
}

// `size` is the palm's length. Returns RGBA pixels and where they belong, within a square of side `limit`.
export function paintHand(hand, limit) {
  const { joints, size, isLeading, wrongFinger } = hand;
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const reaches = joints.flatMap((joint, index) => [-1, 1].map((side) => joint[axis] + side * (index ? 0.3 : 0.8) * size));
    return [Math.max(-8, Math.floor(Math.min(...reaches)) - 2), Math.min(limit + 8, Math.ceil(Math.max(...reaches)) + 2)];
  });
  const width = Math.max(1, right - left), height = Math.max(1, bottom - top);
  const surface = new Surface(left, top, width, height);
  for (const rod of rods(hand)) surface.add(rod, 0.08 * size);

  const colours = [0, 1, 2, 3, 4, 5].map((part) => (part - 1 === wrongFinger ? WRONG : part === 1 ? THUMB : isLeading ? SKIN : OTHER_SKIN));
  const { near, facing, part, isNail } = surface;
  const pixels = new Uint8ClampedArray(4 * width * height);
  const line = Math.max(1, Math.round(0.02 * size)), cast = Math.max(1, Math.round(0.05 * size));
  const step = Math.max(0.075 * size, 3 * line);
  for (let y = line; y < height - line; y++) {
    for (let x = line; x < width - line; x++) {
      const at = y * width + x;
      if (near[at] === -Infinity) continue;
      const isLine = surface.isEdge(at, at - line, step) || surface.isEdge(at, at + line, step)
        || surface.isEdge(at, at - line * width, step) || surface.isEdge(at, at + line * width, step);
      const nx = facing[3 * at], ny = facing[3 * at + 1], nz = facing[3 * at + 2];
      let light = 0.72 + (0.34 * (nx * LIGHT[0] + ny * LIGHT[1] + nz * LIGHT[2])) / (Math.sqrt(nx * nx + ny * ny + nz * nz) || 1);
      // What stands in front casts a shadow, which is what shows a thumb to be under a finger and not over it.
      for (let far = cast; far <= 3 * cast; far += cast) {
        if (y >= far && x >= far && near[at - far * width - (far >> 1)] - near[at] > 0.1 * size + far) light *= 0.9;
      }
      const colour = isLine ? INK : isNail[at] ? NAIL : colours[part[at]];
      for (let channel = 0; channel < 3; channel++) pixels[4 * at + channel] = colour[channel] * (isLine ? 1 : light);
      pixels[4 * at + 3] = 255;
    }
  }
  return { pixels, left, top, width, height };
}
