// How much to send, so that frames never queue in the network; and why, if too few of them get read.
const FRAME_MS = 1000 / 30;
const FEWEST_IN_FLIGHT = 3, MOST_IN_FLIGHT = 12;
const LOWEST_BITRATE = 120_000, HIGHEST_BITRATE = 400_000;
// Beyond the shortest recent round trip, by which frames count as queueing, or as flowing freely.
const QUEUEING_MS = 55, FLOWING_MS = 30;
const REMEMBERED_SECONDS = 30, CALM_SECONDS = 5;
// A fluent signer makes five letters a second, and each has to be seen a few times.
const TOO_FEW_FPS = 15, ENOUGH_FPS = 18;
const JUDGED_SECONDS = 3;

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

export class Pacing {
  bitrate = HIGHEST_BITRATE;
  room = FEWEST_IN_FLIGHT;
  sentAt = []; // of the frames in flight, oldest first
  seconds = []; // what each of the last few held
  emptyTrip = Infinity;
  shortestTrip = Infinity;
  calm = 0;
  notice = "";

  constructor(now) {
    this.begin(now);
  }

  begin(now) {
    this.second = { began: now, offered: 0, read: 0, dropped: 0, serverMs: 0, trips: [] };
  }

  get hasRoom() {
    return this.sentAt.length < this.room;
  }

  // The camera has a frame, whether or not it can be sent.
  offered(now) {
    const elapsed = now - this.second.began;
    if (elapsed > 3000) this.begin(now); // the camera was off, or the tab hidden
    else if (elapsed >= 1000) this.review(now);
    this.second.offered++;
  }

  // The round trip of the empty link. Without it, a link that is too slow from the start would only seem long.
  measured(trip) {
    this.emptyTrip = this.shortestTrip = trip;
  }

  sent(now) {
    this.sentAt.push(now);
  }

  answered({ type, server_ms = 0 }, now) {
    const sentAt = this.sentAt.shift();
    if (type === "dropped") return void this.second.dropped++;
    this.second.read++;
    this.second.serverMs += server_ms;
    const trip = Math.max(0, now - sentAt - server_ms);
    this.second.trips.push(trip);
    this.shortestTrip = Math.min(this.shortestTrip, trip);
  }

  review(now) {
    const { second } = this;
    this.seconds = [...this.seconds.slice(1 - REMEMBERED_SECONDS), { ...second, ms: now - second.began }];
    this.begin(now);
    if (this.seconds.length === REMEMBERED_SECONDS) this.emptyTrip = Infinity;
    this.shortestTrip = Math.min(this.emptyTrip, ...this.seconds.flatMap(({ trips }) => trips));
    if (second.trips.length) this.adjust(second);
    if (this.seconds.length > JUDGED_SECONDS) this.judge(this.seconds.slice(-JUDGED_SECONDS));
  }

  adjust({ trips, offered, read, serverMs }) {
    // Enough in flight for 30 frames a second. It grows slowly, or a queue of its own making would pass for distance.
    const needed = Math.ceil(this.shortestTrip / FRAME_MS) + 2;
    this.room = Math.max(FEWEST_IN_FLIGHT, Math.min(needed, this.room + 1, MOST_IN_FLIGHT));
    // A computer that is struggling, at either end, delays frames too, and a coarser picture would not help it.
    if (offered < 20 || serverMs / read > FRAME_MS) return;
    const queued = median(trips) - this.shortestTrip;
    this.calm = queued < FLOWING_MS ? this.calm + 1 : 0;
    const change = queued > QUEUEING_MS ? 0.65 : this.calm >= CALM_SECONDS ? 1.15 : 1;
    if (change > 1) this.calm = CALM_SECONDS - 2;
    this.bitrate = Math.round(Math.min(HIGHEST_BITRATE, Math.max(LOWEST_BITRATE, this.bitrate * change)));
  }

  judge(seconds) {
    const total = (name) => seconds.reduce((sum, second) => sum + second[name], 0);
    const [read, offered] = ["read", "offered"].map((name) => (1000 * total(name)) / total("ms"));
    if (read >= (this.notice ? ENOUGH_FPS : TOO_FEW_FPS)) return void (this.notice = "");
    const trip = median(seconds.flatMap(({ trips }) => trips)) ?? Infinity;
    const isBusy = total("dropped") > 0.2 * total("read") || total("serverMs") / total("read") > trip;
    this.notice = offered < ENOUGH_FPS ? "Slow camera: add light, or sign slowly" : `${isBusy ? "Busy server" : "Slow connection"}: few frames are read, so sign slowly`;
  }
}
