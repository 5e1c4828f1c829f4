// Draws marks, whose positions are fractions of a frame of `width` by `height` pixels, counted from the bottom left.

const MOST_SVG_DOTS = 700;
const SMALLEST_SMOOTH_IMAGE = 70;
const MISSING_SHADE = 255;
const DOT_STEPS = 2 ** 14;
const STRAIGHT = 0.3; // pixels that a run may bend

const onCanvas = (mark) => mark.kind === "image" || mark.count > MOST_SVG_DOTS;

function shadeTable(stops) {
  const colors = stops.map((stop) => [1, 3, 5].map((i) => parseInt(stop.slice(i, i + 2), 16)));
  return Array.from({ length: MISSING_SHADE + 1 }, (_, shade) => {
    if (shade === MISSING_SHADE) return [0, 0, 0, 0];
    const place = (shade / (MISSING_SHADE - 1)) * (colors.length - 1);
    const below = Math.min(Math.floor(place), colors.length - 2);
    return [...colors[below].map((value, k) => Math.round(value + (place - below) * (colors[below + 1][k] - value))), 255];
  });
}

// The strokes of a mark in pixels, without the points that lie on a straight run: they would only slow the painting.
function strokesOf(mark, width, height) {
  const [xy, strokes] = [new Float32Array(bytesOf(mark.xy).buffer), [[]]];
  let run = null;
  for (let i = 0; i < xy.length; i += 2) {
    const [x, y, stroke] = [xy[i] * width, (1 - xy[i + 1]) * height, strokes.at(-1)];
    if (Number.isNaN(x + y)) {
      strokes.push([]);
      run = null;
      continue;
    }
    const along = run && (x - run.x) * run.cos + (y - run.y) * run.sin;
    if (run && along >= run.length && Math.abs((y - run.y) * run.cos - (x - run.x) * run.sin) < STRAIGHT) {
      run.length = along;
      stroke.pop();
    } else if (stroke.length) {
      const [x0, y0] = stroke.at(-1);
      const length = Math.hypot(x - x0, y - y0);
      run = length ? { x: x0, y: y0, cos: (x - x0) / length, sin: (y - y0) / length, length } : null;
    }
    stroke.push([x, y]);
  }
  return strokes.filter((stroke) => stroke.length > 1);
}

function pathData(mark, width, height) {
  const through = (points) => `M${points.map(([x, y]) => `${x.toFixed(2)} ${y.toFixed(2)}`).join("L")}`;
  const arrowhead = ([x0, y0], [x, y]) => {
    const barb = (angle) => [x - 7 * Math.cos(angle), y - 7 * Math.sin(angle)];
    const angle = Math.atan2(y - y0, x - x0);
    return through([barb(angle - 0.45), [x, y], barb(angle + 0.45)]);
  };
  const parts = strokesOf(mark, width, height).map((stroke) => through(stroke) + (mark.arrows ? arrowhead(...stroke) : ""));
  return parts.join("");
}

function styleOf(mark) {
  if (mark.kind === "area") return { fill: mark.color, "fill-opacity": mark.opacity };
  return {
    fill: "none",
    stroke: mark.color,
    "stroke-width": mark.width,
    "stroke-opacity": mark.opacity,
    "stroke-dasharray": mark.dashed ? "5 4" : null,
    "stroke-linejoin": "bevel",
  };
}

function svgMark(mark, width, height, stops) {
  if (mark.kind === "words") {
    const anchor = { left: "start", center: "middle", right: "end" }[mark.align];
    const place = { x: mark.at[0] * width, y: (1 - mark.at[1]) * height - 7 };
    return svg("text", { ...place, class: "words", fill: mark.color, "text-anchor": anchor }, mark.text);
  }
  if (mark.kind !== "dots") return svg("path", { class: mark.kind, d: pathData(mark, width, height), ...styleOf(mark) });
  const group = svg("g", { "fill-opacity": mark.opacity, "stroke-width": 0.8 });
  forEachDot(mark, width, height, stops, (cx, cy, fill, stroke) => group.append(svg("circle", { cx, cy, r: mark.radius, fill, stroke })));
  return group;
}

function forEachDot(mark, width, height, stops, draw) {
  const xy = new Int16Array(bytesOf(mark.xy).buffer);
  const shades = mark.shades && bytesOf(mark.shades);
  const table = shades && shadeTable(stops).map((color) => `rgb(${color.slice(0, 3)})`);
  const edges = shades && shadeTable(stops).map(([red, green]) => (red + green < 230 ? "white" : "#27313a"));
  for (let i = 0; i < xy.length / 2; i++) {
    const [x, y] = [(xy[2 * i] / DOT_STEPS) * width, (1 - xy[2 * i + 1] / DOT_STEPS) * height];
    if (shades) draw(x, y, table[shades[i]], edges[shades[i]]);
    else draw(x, y, mark.color, mark.edge);
  }
}

// A canvas knows no themes, so an element has to say which of a colour's two forms holds.
function inTheme(node, color) {
  node.style.color = color;
  return getComputedStyle(node).color;
}

function paintCanvas(canvas, marks, width, height, stops) {
  const density = marks.length ? window.devicePixelRatio : 0;
  canvas.hidden = !marks.length;
  [canvas.width, canvas.height] = [Math.ceil(width * density), Math.ceil(height * density)];
  const context = canvas.getContext("2d");
  context.scale(density, density);
  for (const mark of marks) {
    context.save();
    if (mark.kind === "image") paintImage(context, mark, width, height, stops);
    else paintDots(context, { ...mark, color: inTheme(canvas, mark.color) }, width, height, stops);
    context.restore();
  }
}

function paintDots(context, mark, width, height, stops) {
  const r = mark.radius;
  let color;
  context.globalAlpha = mark.opacity;
  forEachDot(mark, width, height, stops, (x, y, fill) => {
    if (fill !== color) context.fillStyle = color = fill;
    if (r < 1.2) return context.fillRect(x - r, y - r, 2 * r, 2 * r);
    context.beginPath();
    context.arc(x, y, r, 0, 2 * Math.PI);
    context.fill();
  });
}

function paintImage(context, mark, width, height, stops) {
  const [columns, rows] = mark.size;
  const [table, image] = [new Uint32Array(new Uint8Array(shadeTable(stops).flat()).buffer), new ImageData(columns, rows)];
  const pixels = new Uint32Array(image.data.buffer);
  bytesOf(mark.shades).forEach((shade, i) => (pixels[i] = table[shade]));
  const cells = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  cells.getContext("2d").putImageData(image, 0, 0);
  const [[x0, y0], [x1, y1]] = mark.corners;
  context.imageSmoothingEnabled = columns >= SMALLEST_SMOOTH_IMAGE;
  context.transform(((x1 - x0) * width) / columns, 0, 0, ((y0 - y1) * height) / rows, x0 * width, (1 - y0) * height);
  context.drawImage(cells, 0, 0);
}

function swatch(looks) {
  const shapes = looks.map((look) => {
    if (look.kind === "dots") return svg("circle", { cx: 9, cy: 6, r: 3.5, fill: look.color });
    if (look.kind === "ring") return svg("circle", { cx: 9, cy: 6, r: 4, fill: "none", stroke: look.color, "stroke-width": 2 });
    if (look.kind === "line") return svg("path", { d: "M0 6h18", ...styleOf(look) });
    return svg("rect", { width: 18, height: 12, rx: 2, fill: look.color, opacity: 1 - (1 - look.opacity) ** look.depth });
  });
  return svg("svg", { width: 18, height: 12, "aria-hidden": true }, ...shapes);
}

function colorKey({ stops, label, ends }) {
  const bar = html("i");
  bar.style.background = `linear-gradient(to right, ${stops})`;
  return html("span", "colors", html("span", "name", label), html("span", "end", ends[0]), bar, html("span", "end", ends[1]));
}
