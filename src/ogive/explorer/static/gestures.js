// Turns the pointer and the keyboard on a plot into events. A place is a pair of fractions of the frame.

const REACH = { mouse: 11, pen: 14, touch: 24 }; // pixels within which a handle is taken
const SLACK = 4; // pixels that a click may wander
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

class Gestures {
  constructor(plot, send) {
    Object.assign(this, { plot, send, gesture: null, held: null, cursor: null, wanted: null, current: {} });
    const on = (type, listener) => plot.front.addEventListener(type, listener.bind(this), { passive: false });
    on("pointerdown", this.down);
    on("pointermove", this.move);
    on("pointerup", this.up);
    on("pointercancel", this.up);
    on("pointerleave", (event) => event.pointerType === "touch" || this.read(null));
    on("mousedown", (event) => this.gesture?.handle && event.preventDefault()); // the handle keeps the focus
    on("wheel", this.wheel);
    on("keydown", this.keyDown);
    on("keyup", this.letGo);
    on("focusout", this.blur);
    // A finger on a handle that goes up and down drags it; anywhere else it may scroll the page.
    on("touchstart", (event) => this.nearest(this.placeOf(event.touches[0]), REACH.touch)?.set.along.includes("y") && event.preventDefault());
  }

  takes(name) {
    return this.plot.spec.takes.includes(name);
  }

  placeOf({ clientX, clientY }) {
    const [box, frame] = [this.plot.front.getBoundingClientRect(), this.plot.frame];
    return [(clientX - box.left - frame.left) / frame.width, 1 - (clientY - box.top - frame.top) / frame.height];
  }

  pixelsBetween(a, b) {
    return Math.hypot((a[0] - b[0]) * this.plot.frame.width, (a[1] - b[1]) * this.plot.frame.height);
  }

  valuesAt(place) {
    const [x, y] = [this.plot.spec.x, this.plot.spec.y].map(({ limits: [low, high] }, k) => low + place[k] * (high - low));
    return { x, y };
  }

  nearest(place, reach) {
    let found = null;
    for (const set of this.plot.spec.handles) {
      set.places.forEach((own, i) => {
        const distance = this.pixelsBetween(own, place);
        if (distance <= reach) [found, reach] = [{ set, key: set.keys[i], place: own }, distance];
      });
    }
    return found;
  }

  report(type, place, live = false) {
    if (this.takes(type)) this.send({ id: this.plot.spec.id, type, live, ...this.valuesAt(place) });
  }

  // Shows what Python says of a place, or with none hides that.
  read(place) {
    this.reading = place !== null && this.takes("read");
    if (!this.reading) return this.plot.showReading(null);
    const event = { id: this.plot.spec.id, type: "read", live: true, ...this.valuesAt(place) };
    this.send(event, (reply) => this.plot.showReading(this.reading ? reply.reading : null));
  }

  // The handle moves here at once, and stays in hand until Python has answered its release.
  drag({ set, key, place: from }, to, live) {
    const place = ["x", "y"].map((axis, k) => (set.along.includes(axis) ? clamp(to[k]) : from[k]));
    const held = (this.held = { set, key, place, live });
    this.plot.drawHandles();
    this.send({ id: set.id, type: "move", key, live, ...this.valuesAt(place) }, () => {
      if (!live && this.held === held) this.held = null;
    });
  }

  navigate([[left, right], [bottom, top]], live) {
    const wanted = (this.wanted = [[left, right], [bottom, top]]);
    this.send({ id: this.plot.spec.id, type: "navigate", left, right, bottom, top, live }, () => {
      if (this.wanted === wanted) this.wanted = null;
    });
  }

  window() {
    return this.wanted ?? [this.plot.spec.x.limits, this.plot.spec.y.limits];
  }

  pan(window, shift, live) {
    this.navigate(window.map(([low, high], k) => [low, high].map((end) => end + shift[k] * (high - low))), live);
  }

  zoom(factor, place) {
    const scaled = ([low, high], k) => [0, 1].map((end) => low + (place[k] + factor * (end - place[k])) * (high - low));
    this.navigate(this.window().map(scaled), true);
  }

  down(event) {
    if (event.button !== 0 || this.gesture) return;
    const start = this.placeOf(event);
    const handle = this.nearest(start, REACH[event.pointerType] ?? REACH.mouse);
    if (!handle && !isInside(start)) return;
    this.gesture = { pointer: event.pointerId, start, last: start, handle, window: this.window(), moved: false };
    this.plot.front.setPointerCapture(event.pointerId);
    if (!handle) return this.report("hover", start);
    this.current[handle.set.id] = handle.key;
    this.plot.focusHandles(handle.set.id);
  }

  move(event) {
    const [place, gesture] = [this.placeOf(event), this.gesture];
    if (!gesture) {
      const idle = isInside(place) && ["click", "hover", "read"].some((name) => this.takes(name)) ? "crosshair" : "";
      this.plot.front.style.cursor = this.nearest(place, REACH.mouse) ? "grab" : idle;
    } else if (event.pointerId === gesture.pointer) {
      gesture.moved ||= this.pixelsBetween(place, gesture.start) > SLACK;
      gesture.last = place;
      if (gesture.moved) this.follow(gesture, true);
    }
    if (isInside(place)) this.report("hover", place, true);
    this.read(isInside(place) && !gesture ? place : null);
  }

  follow({ start, last, handle, window }, live) {
    const shift = [last[0] - start[0], last[1] - start[1]];
    if (handle) this.drag(handle, [handle.place[0] + shift[0], handle.place[1] + shift[1]], live);
    else if (this.takes("navigate")) this.pan(window, [-shift[0], -shift[1]], live);
  }

  up(event) {
    const gesture = this.gesture;
    if (event.pointerId !== gesture?.pointer) return;
    this.gesture = null;
    const scrolled = event.type === "pointercancel";
    if (gesture.moved) this.follow(scrolled ? { ...gesture, last: gesture.start } : gesture, false);
    else if (scrolled) return;
    else if (gesture.handle) this.act(gesture.handle, "press");
    else this.click(gesture.start);
  }

  click(place) {
    this.report("click", place);
    this.read(place);
  }

  act({ set, key }, type) {
    if (set.takes.includes(type)) this.send({ id: set.id, type, key });
  }

  // A pinch on a trackpad arrives as a wheel with Ctrl. The plain wheel scrolls the page.
  wheel(event) {
    if (!this.takes("navigate") || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.zoom(Math.exp(clamp(event.deltaY, -30, 30) / 150), this.placeOf(event));
  }

  keyDown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const set = this.plot.spec.handles.find((one) => one.id === event.target.dataset.id);
    if ((set ? this.handleKey(event, set) : this.frameKey(event)) === false) return;
    event.preventDefault();
    this.plot.drawHandles();
  }

  indexIn(set) {
    return Math.max(set.keys.indexOf(this.current[set.id]), 0);
  }

  handleKey({ key: pressed, shiftKey, repeat }, set) {
    const index = this.indexIn(set);
    const inHand = this.held?.set.id === set.id && this.held.key === set.keys[index];
    const handle = { set, key: set.keys[index], place: inHand ? this.held.place : set.places[index] };
    const turn = { PageDown: 1, "]": 1, PageUp: -1, "[": -1 }[pressed];
    if (pressed in ARROWS) {
      this.drag(handle, handle.place.map((value, k) => value + ARROWS[pressed][k] * Math.max(shiftKey ? 0.1 : 0.01, set.steps[k])), true);
    } else if (turn) {
      const order = set.keys.map((_, i) => i).sort((a, b) => set.places[a][0] - set.places[b][0]);
      this.current[set.id] = set.keys[order.at((order.indexOf(index) + turn) % order.length)];
    } else if (pressed === "Enter" || pressed === " ") this.act(handle, "press");
    else if (pressed === "Delete" || pressed === "Backspace") repeat || this.act(handle, "delete");
    else return false;
  }

  frameKey({ key: pressed, shiftKey }) {
    const [cursor, navigable] = [this.cursor ?? [0.5, 0.5], this.takes("navigate")];
    if (pressed in ARROWS && shiftKey && navigable) this.pan(this.window(), ARROWS[pressed].map((step) => step / 10), true);
    else if (pressed in ARROWS) {
      this.cursor = cursor.map((value, k) => clamp(value + ARROWS[pressed][k] * 0.025));
      this.report("hover", this.cursor, true);
      this.read(this.cursor);
    } else if (pressed === "Enter" || pressed === " ") this.click(cursor);
    else if (navigable && ["+", "=", "-"].includes(pressed)) this.zoom(pressed === "-" ? 1.25 : 0.8, cursor);
    else return false;
  }

  letGo() {
    if (this.held?.live && !this.gesture) this.drag(this.held, this.held.place, false);
  }

  blur() {
    this.letGo();
    this.cursor = null;
    this.read(null);
  }
}

const isInside = (place) => place.every((value) => value >= 0 && value <= 1);
