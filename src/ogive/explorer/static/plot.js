// One panel: axes at the back, a canvas for matrices and clouds, then marks and handles in front.

const CHARACTER = 6.6; // pixels, at the size of a tick's label
const MARGIN = { top: 10, right: 14, bottom: 42 };
const DARK = matchMedia("(prefers-color-scheme: dark)");
const PLOT_KEYS = "Arrow keys move the cursor and Enter clicks; Shift with arrows pans, and plus and minus zoom.";
const HANDLE_KEYS = "Arrow keys move it; Page Up and Page Down go to the others.";

class Plot {
  constructor(send) {
    this.back = svg("svg", { class: "back", "aria-hidden": true });
    this.canvas = html("canvas");
    this.marks = svg("svg", { class: "marks" });
    this.cursor = svg("path", { class: "cursor" });
    this.handleSets = svg("g");
    this.spot = svg("circle", { class: "spot", r: 4, visibility: "hidden" });
    this.front = svg("svg", { class: "front", role: "group" }, this.cursor, this.handleSets, this.spot);
    this.reading = assign(html("div", "reading"), { role: "status", hidden: "" });
    this.beyond = { top: html("p", "beyond top"), foot: html("p", "beyond foot") };
    this.message = messageSlot();
    const middle = svg("svg", { class: "middle", "aria-hidden": true }, this.marks);
    this.stage = html("div", "stage", this.back, this.canvas, middle, this.beyond.top, this.beyond.foot, this.front, this.reading, this.message.node);
    this.title = html("figcaption");
    this.legend = html("div", "legend");
    this.node = html("figure", "", this.title, this.stage, this.legend);
    this.gestures = new Gestures(this, send);
    this.handles = new Children(this.handleSets, () => this.handleSet());
    this.slots = [];
    this.drawAxes = whenChanged((state) => this.axes(state));
    this.drawLegend = whenChanged((state) => this.key(state));
    this.drawCanvas = whenChanged((state) => paintCanvas(this.canvas, ...state));
    this.observer = new ResizeObserver(([{ contentRect }]) => {
      if (Math.floor(contentRect.width) === this.width) return;
      this.width = Math.floor(contentRect.width);
      requestAnimationFrame(() => this.draw());
    });
    this.observer.observe(this.stage);
    this.redraw = () => this.draw();
    DARK.addEventListener("change", this.redraw);
  }

  dispose() {
    this.observer.disconnect();
    DARK.removeEventListener("change", this.redraw);
  }

  update(spec, message) {
    this.spec = spec;
    assign(this.node, { "data-id": spec.id, "data-span": spec.span });
    this.node.style.setProperty("--order", 2 * spec.after);
    setText(this.title, spec.title);
    const name = spec.title || `${spec.y.label} against ${spec.x.label}`;
    const takesKeys = spec.takes.length > 0;
    assign(this.front, { tabindex: takesKeys ? 0 : null, "aria-label": takesKeys ? `${name}. ${PLOT_KEYS}` : name });
    this.message.show(message, [spec.id, ...spec.handles.map((set) => set.id)]);
    for (const [side, arrow] of [["top", "↑"], ["foot", "↓"]]) {
      setText(this.beyond[side], spec.beyond[side].length ? `${arrow} off the plot: ${spec.beyond[side].join(", ")}` : "");
    }
    this.width ||= this.stage.clientWidth;
    this.draw();
  }

  draw() {
    const { spec, width } = this;
    if (!width) return;
    this.drawAxes({ x: spec.x, y: spec.y, width, height: spec.height, aspect: spec.aspect });
    const [size, stops] = [[this.frame.width, this.frame.height], spec.colors?.stops];
    this.drawCanvas([spec.marks.filter(onCanvas), ...size, stops, DARK.matches]);
    const vectors = spec.marks.filter((mark) => !onCanvas(mark));
    for (const slot of this.slots.splice(vectors.length)) slot.node.remove();
    vectors.forEach((mark, i) => {
      if (!this.slots[i]) {
        const node = this.marks.appendChild(svg("g"));
        this.slots[i] = { node, draw: whenChanged((state) => node.replaceChildren(svgMark(...state))) };
      }
      this.slots[i].draw([mark, ...size, stops]);
    });
    const handles = spec.handles.map((set) => [set.label, set.color, set.solid, set.off.includes(true)]);
    this.drawLegend({ entries: spec.legend ?? [], handles: spec.legend ? handles : [], colors: spec.colors });
    this.drawHandles();
  }

  axes({ x, y, width, height, aspect }) {
    const longest = (set) => Math.max(0, ...set.ticks.map(([, label]) => label.length));
    const left = Math.max(width < 300 ? 42 : 54, 26 + CHARACTER * longest(y.sets[0]));
    const frame = { left, top: MARGIN.top, width: Math.max(width - left - MARGIN.right, 20) };
    frame.height = Math.min(height - MARGIN.top - MARGIN.bottom, frame.width);
    if (aspect) {
      frame.height = Math.min(frame.width * aspect, height - MARGIN.top - MARGIN.bottom);
      frame.width = frame.height / aspect;
    }
    this.frame = frame;
    const [bottom, right] = [frame.top + frame.height, frame.left + frame.width];
    this.stage.style.height = `${bottom + MARGIN.bottom}px`;
    this.node.style.setProperty("--left", `${left}px`);
    this.node.style.setProperty("--right", `${width - right}px`);
    assign(this.marks, { x: left, y: frame.top, width: frame.width, height: frame.height });
    for (const [name, value] of Object.entries(frame)) this.canvas.style[name] = `${value}px`;

    const densest = (axis, length, room) => {
      const fits = (set) => set.ticks.every(([at], i) => !i || Math.abs(at - set.ticks[i - 1][0]) * length >= room(set));
      return axis.sets.find(fits) ?? axis.sets.at(-1);
    };
    const across = densest(x, frame.width, (set) => Math.max(CHARACTER * longest(set) + 14, set === x.sets[0] ? 46 : 32));
    const upright = densest(y, frame.height, (set) => (set === y.sets[0] ? 46 : 26));
    const nodes = [];
    for (const [at, label] of across.ticks) {
      const [place, half] = [Math.round(left + at * frame.width) + 0.5, (CHARACTER * label.length) / 2];
      nodes.push(svg("path", { class: "grid", d: `M${place} ${frame.top}V${bottom}` }));
      nodes.push(svg("text", { x: Math.min(place, width - half), y: bottom + 18, "text-anchor": "middle" }, label));
    }
    for (const [at, label] of upright.ticks) {
      const place = Math.round(bottom - at * frame.height) + 0.5;
      nodes.push(svg("path", { class: "grid", d: `M${left} ${place}H${right}` }));
      nodes.push(svg("text", { x: left - 7, y: place + 4, "text-anchor": "end" }, label));
    }
    const name = (axis, set, length, place) => {
      const [full, most] = [axis.label + (set.rest ? ` (${set.rest})` : ""), Math.floor((length + 20) / CHARACTER)];
      const label = full.length > most ? `${full.slice(0, most - 1)}…` : full;
      return svg("text", { class: "name", "text-anchor": "middle", ...place }, label);
    };
    this.back.replaceChildren(
      ...nodes,
      svg("path", { class: "edge", d: `M${left} ${bottom + 0.5}H${right}` }),
      name(x, across, frame.width, { x: left + frame.width / 2, y: bottom + 36 }),
      name(y, upright, frame.height, { transform: `translate(12 ${frame.top + frame.height / 2}) rotate(-90)` }),
    );
  }

  key({ entries, handles, colors }) {
    const all = new Map(entries);
    for (const [label, color, solid, someOff] of handles) {
      all.set(label, [{ kind: solid ? "dots" : "ring", color }]);
      if (someOff) all.set("switched off", [{ kind: "ring", color: "#aab2ba" }]);
    }
    const items = [...all].map(([label, looks]) => html("span", "", swatch(looks), label));
    this.legend.replaceChildren(...(colors ? [colorKey(colors)] : []), ...items);
  }

  pixels([x, y]) {
    const { left, top, width, height } = this.frame;
    return [(left + x * width).toFixed(1), (top + (1 - y) * height).toFixed(1)];
  }

  showReading(reading) {
    assign(this.reading, { hidden: reading ? null : "" });
    assign(this.spot, { visibility: reading ? null : "hidden" });
    if (!reading) return;
    const place = ["x", "y"].map((axis) => {
      const [low, high] = this.spec[axis].limits;
      return clamp((reading[axis] - low) / (high - low));
    });
    const [x, y] = this.pixels(place).map(Number);
    assign(this.spot, { cx: x, cy: y });
    this.reading.replaceChildren(...reading.lines.map((line) => html("p", "", line)));
    const { offsetWidth: width, offsetHeight: height } = this.reading;
    this.reading.style.left = `${clamp(x - width / 2, 0, this.width - width)}px`;
    this.reading.style.top = `${y > height + 14 ? y - height - 14 : y + 18}px`;
  }

  drawHandles() {
    this.handles.update(this.spec.handles);
    assign(this.cursor, { d: `M${this.pixels(this.gestures.cursor ?? [0.5, 0.5])}m-8 0h16m-8 -8v16` });
  }

  focusHandles(id) {
    [...this.handleSets.children].find((node) => node.dataset.id === id).focus({ preventScroll: true, focusVisible: false });
  }

  // A set of handles is one stop for the Tab key.
  handleSet() {
    const [dots, ring] = [svg("g"), svg("circle", { class: "ring", r: 11 })];
    const node = svg("g", { tabindex: 0, role: "application" }, dots, ring);
    const drawn = [];
    let last = {};
    const update = (set) => {
      const [held, current] = [this.gestures.held, this.gestures.indexIn(set)];
      const more = set.takes.length ? " Enter switches it off and on, and Delete removes it." : "";
      const label = `${set.label}: ${current + 1} of ${set.keys.length}. ${HANDLE_KEYS}${more}`;
      assign(node, { class: `handles ${set.clear ? "clear" : set.solid ? "solid" : ""}`, "data-id": set.id, "data-many": set.keys.length > 150 || null, color: set.color, "aria-label": label });
      const r = set.solid ? clamp((0.4 * Math.sqrt(this.frame.width)) / set.keys.length ** 0.25, set.keys.length > 150 ? 1.8 : 3.5, 5.5).toFixed(1) : 6.5;
      while (dots.children.length > set.keys.length) dots.lastChild.remove();
      drawn.length = dots.children.length;
      // Between replies, only the dot in hand can have moved.
      const same = set === last.set && this.frame === last.frame && held && held.key === last.key;
      last = { set, frame: this.frame, key: held?.key };
      set.keys.forEach((key, i) => {
        if (same && key !== held.key && i !== current) return;
        const place = held?.set.id === set.id && held.key === key ? held.place : set.places[i];
        const [cx, cy] = this.pixels(place);
        const outside = place.some((value) => Math.abs(value - 0.5) > 0.501);
        const look = outside ? "outside" : `${set.off[i] ? "off" : ""} ${key === set.selected ? "selected" : ""}`;
        const state = `${cx} ${cy} ${r} ${look}`;
        if (drawn[i] !== state) assign(dots.children[i] ?? dots.appendChild(svg("circle")), { cx, cy, r, class: look });
        drawn[i] = state;
        if (i === current) assign(ring, { cx, cy });
      });
    };
    return { node, update };
  }
}
