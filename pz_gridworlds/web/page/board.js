"use strict";

const SMALLEST_CELL = 12; // CSS pixels. If cells would be smaller, the view follows your piece,
const CELLS_AROUND = 17; // with about so many across its shorter side
const LARGEST_CELL = 130;
const CAPTION_MS = 900;
const INK = "#242832";
const FOG = "#16181e6e";
const HIGHLIGHT = "#ffd640";

/** Places the server's sprites on a canvas, and glides each agent's from step to step. */
class Board {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.ground = document.createElement("canvas");
    this.sprites = [];
    this.reset();
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  reset() {
    this.state = { layers: [], pieces: [], marks: [] };
    this.cells = new Map(); // by sprite
    this.glides = new Map(); // by seat
    this.captions = new Map();
  }

  /** Sprites are numbered in the order in which they come. */
  async load(sprites = []) {
    const images = sprites.map((data) => Object.assign(new Image(), { src: `data:image/png;base64,${data}` }));
    this.sprites.push(...images);
    await Promise.allSettled(images.map((image) => image.decode()));
  }

  update(message, isSmooth = true) {
    const now = performance.now();
    const isAfresh = "stage" in message || message.step === 0;
    if ("stage" in message) this.cells.clear();
    if (isAfresh) {
      this.glides.clear();
      this.captions.clear();
    }
    Object.assign(this.state, message);
    for (const [sprite, ...flipped] of message.flips ?? []) {
      const cells = this.cells.get(sprite) ?? new Set();
      for (const cell of flipped) cells.delete(cell) || cells.add(cell);
      this.cells.set(sprite, cells);
    }
    if ("stage" in message || message.flips || message.layers) this.groundScale = null;
    if (isAfresh || "step" in message || message.pieces) this.aim(now, isSmooth);
    for (const [seat, text, colour] of isSmooth ? (message.events ?? []) : []) {
      if (this.glides.has(seat)) this.captions.set(seat, { text, colour, since: now, ...this.glides.get(seat).to });
    }
    this.redraw();
  }

  /** Send each agent on its way to its new place. After a jump, or out of the unseen, it is just there. */
  aim(now, isSmooth) {
    const { stage, pieces, trails } = this.state;
    const furthest = stage.cell ? 2.5 * stage.cell : stage.width / 6;
    const pinned = new Map(pieces.filter((piece) => piece.length > 5).map((piece) => [piece[5], piece]));
    for (const [seat, glide] of this.glides) glide.wasSeen &&= pinned.has(seat);
    for (const [seat, [, , top, x, y, , angle]] of pinned) {
      const old = this.glides.get(seat);
      const to = { x, y, angle, top };
      const isNear = old?.wasSeen && Math.hypot(x - old.to.x, y - old.to.y) < furthest;
      const trail = isNear && trails ? [...old.trail, old.to].slice(-trails.steps) : [];
      this.glides.set(seat, { from: isNear && isSmooth ? this.at(seat, now) : to, to, since: now, trail, wasSeen: true });
    }
  }

  at(seat, now) {
    const { from, to, since } = this.glides.get(seat);
    const share = Math.min(Math.max(now - since, 0) / this.glideMs, 1);
    const turn = Math.atan2(Math.sin(to.angle - from.angle), Math.cos(to.angle - from.angle));
    const between = (key) => from[key] + (to[key] - from[key]) * share;
    return { x: between("x"), y: between("y"), angle: from.angle + turn * share, isMoving: share < 1 && from !== to };
  }

  get glideMs() {
    return Math.min(1000 * (this.state.pace ?? 0.1), 170);
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (this.state.stage && this.canvas.clientWidth && this.draw(performance.now())) this.redraw();
    });
  }

  /** Returns whether anything is still moving. */
  draw(now) {
    const { canvas, pen } = this;
    const { stage, pieces } = this.state;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const places = new Map([...this.glides.keys()].map((seat) => [seat, this.at(seat, now)]));
    const view = this.view(places.get(this.state.you));

    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.save();
    pen.beginPath();
    const [left, top] = [Math.max(view.left, 0), Math.max(view.top, 0)];
    pen.roundRect(left, top, Math.min(stage.width * view.scale, width), Math.min(stage.height * view.scale, height), 8 * devicePixelRatio);
    pen.clip();
    pen.drawImage(this.groundAt(view.scale), view.left, view.top, stage.width * view.scale, stage.height * view.scale);
    pen.setTransform(view.scale, 0, 0, view.scale, view.left, view.top);
    pen.imageSmoothingQuality = "high";
    this.drawTrails(places);
    pen.save();
    this.drawMarks(view, places, false); // beneath the pieces, so that no name hides one
    pen.restore();
    for (const [sprite, left, top, x, y, seat, angle] of pieces) {
      const place = places.get(seat) ?? { x, y };
      pen.save();
      pen.translate(place.x, place.y);
      if (angle) pen.rotate(place.angle);
      pen.drawImage(this.sprites[sprite], left, top);
      pen.restore();
    }
    if (!stage.cell && this.state.reach) this.drawFog(places.get(this.state.you));
    pen.restore();
    this.drawMarks(view, places, true);
    this.drawCaptions(view, now);
    return this.captions.size > 0 || [...places.values()].some((place) => place.isMoving);
  }

  /** From the stage's pixels to the canvas's. Cells take whole pixels, so that no seam shows. */
  view(followed) {
    const { stage } = this.state;
    const { width, height } = this.canvas;
    let scale = Math.min(width / stage.width, height / stage.height);
    if (stage.cell) {
      let cell = Math.min(scale * stage.cell, LARGEST_CELL * devicePixelRatio);
      if (followed && cell < SMALLEST_CELL * devicePixelRatio) cell = Math.max(Math.min(width, height) / CELLS_AROUND, SMALLEST_CELL * devicePixelRatio);
      // With a limited reach, what is in sight fills the board.
      const across = 2 * (this.state.reach ?? Infinity) + 1.5 * stage.cell;
      if (followed) cell = Math.max(cell, Math.min((stage.cell * Math.min(width, height)) / across, LARGEST_CELL * devicePixelRatio));
      scale = (cell < 2 ? cell : Math.floor(cell)) / stage.cell;
    }
    const offset = (room, length, focus) =>
      Math.round(length <= room + 1 ? (room - length) / 2 : Math.min(Math.max(room / 2 - focus * scale, room - length), 0));
    return { scale, left: offset(width, stage.width * scale, followed?.x), top: offset(height, stage.height * scale, followed?.y) };
  }

  /** The backdrop, or all that lies on cells. It is kept until either it or the scale changes. */
  groundAt(scale) {
    const { ground } = this;
    const { stage, layers } = this.state;
    if (this.groundScale === scale) return ground;
    this.groundScale = scale;
    const cols = stage.width / stage.cell;
    const cell = Math.max(Math.min(Math.round(stage.cell * scale), Math.floor((4096 * stage.cell) / Math.max(stage.width, stage.height))), 1);
    const drawn = stage.cell ? cell / stage.cell : scale;
    Object.assign(ground, { width: Math.round(stage.width * drawn), height: Math.round(stage.height * drawn) });
    const pen = ground.getContext("2d");
    pen.imageSmoothingQuality = "high";
    if (!stage.cell) pen.drawImage(this.sprites[stage.backdrop], 0, 0, ground.width, ground.height);
    for (const sprite of stage.cell ? layers : []) {
      const image = this.shrunk(this.sprites[sprite], cell);
      for (const at of this.cells.get(sprite)) pen.drawImage(image, (at % cols) * cell, Math.floor(at / cols) * cell);
    }
    return ground;
  }

  shrunk(image, width) {
    if (image.small?.width !== width) {
      const height = Math.ceil((image.height * width) / image.width);
      image.small = Object.assign(document.createElement("canvas"), { width, height });
      const pen = image.small.getContext("2d");
      pen.imageSmoothingQuality = "high";
      pen.drawImage(image, 0, 0, width, height);
    }
    return image.small;
  }

  drawTrails(places) {
    const { pen } = this;
    for (const [seat, colour] of this.state.trails?.colours ?? []) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: 3, lineJoin: "round" });
      pen.beginPath();
      for (const { x, y } of [...this.glides.get(seat).trail, places.get(seat)]) pen.lineTo(x, y);
      pen.stroke();
    }
  }

  /** On the plane, over all that is out of reach. */
  drawFog(own) {
    const { pen, state } = this;
    Object.assign(pen, { fillStyle: FOG }).beginPath();
    pen.rect(0, 0, state.stage.width, state.stage.height);
    if (own) pen.roundRect(own.x - state.reach, own.y - state.reach, 2 * state.reach, 2 * state.reach, state.reach);
    pen.fill("evenodd");
  }

  /** Words are of one size on any screen, so they are drawn in CSS pixels. */
  inCssPixels(view) {
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    return ({ x, y }) => [view.left + x * view.scale, view.top + y * view.scale].map((at) => at / devicePixelRatio);
  }

  /** Your ring and name, or else the other people's names. A replay rings them all. */
  drawMarks(view, places, isOwn) {
    const { pen } = this;
    const scale = view.scale / devicePixelRatio;
    const onScreen = this.inCssPixels(view);
    for (const [seat, name, size] of this.state.marks) {
      if ((seat === (this.state.you ?? seat)) !== isOwn) continue;
      const [x, y] = onScreen(places.get(seat));
      const radius = Math.max(1.1 * size * scale, 7) + 1;
      for (const [strokeStyle, lineWidth] of isOwn ? [[INK, 5], [HIGHLIGHT, 3]] : []) {
        Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.stroke();
      }
      const own = this.state.pieces.filter((piece) => piece[5] === seat);
      const below = Math.max(radius, ...own.map(([sprite, , top]) => (top + this.sprites[sprite].height) * scale));
      this.plate(name.length > 14 ? `${name.slice(0, 13)}…` : name, 11, INK, isOwn ? HIGHLIGHT : "#fffd", x, y + below + 10);
    }
  }

  drawCaptions(view, now) {
    const { pen } = this;
    const onScreen = this.inCssPixels(view);
    for (const [seat, caption] of this.captions) {
      const age = (now - caption.since) / CAPTION_MS;
      const [x, y] = onScreen({ x: caption.x, y: caption.y + caption.top });
      pen.globalAlpha = Math.min(Math.max(4 * (1 - age), 0), 1);
      this.plate(caption.text, 14, "white", caption.colour, x, y - 12 - 14 * age);
      if (age >= 1) this.captions.delete(seat);
    }
    pen.globalAlpha = 1;
  }

  plate(text, size, ink, paper, x, y) {
    const { pen, canvas } = this;
    Object.assign(pen, { font: `600 ${size}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
    if (x < 0 || x > canvas.clientWidth || y < -40 || y > canvas.clientHeight + 40) return;
    const [width, height] = [pen.measureText(text).width + 12, size + 6];
    x = Math.min(Math.max(x, width / 2), canvas.clientWidth - width / 2);
    y = Math.min(Math.max(y, height / 2), canvas.clientHeight - height / 2);
    Object.assign(pen, { fillStyle: paper }).beginPath();
    pen.roundRect(x - width / 2, y - height / 2, width, height, 7);
    pen.fill();
    Object.assign(pen, { fillStyle: ink }).fillText(text, x, y + 0.5);
  }
}
