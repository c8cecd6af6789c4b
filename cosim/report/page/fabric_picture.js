// Draws a Fabric with each port coloured by one measure.

const COLOUR_STEPS = 20;
const ROOT_COLOUR = "#111";
const FADED_COLOUR = "#eef0f3";
const MOST_MARKS_NAMED = 3;
const TAG_HEIGHT = 15;

function colourRamp(...stops) {
  return Array.from({length: COLOUR_STEPS + 1}, (_, step) => {
    const at = (step / COLOUR_STEPS) * (stops.length - 1);
    const [low, high] = [stops[Math.floor(at)], stops[Math.ceil(at)]];
    return `rgb(${low.map((value, i) => Math.round(value + (high[i] - value) * (at % 1)))})`;
  });
}

const IDLE = [217, 222, 228];
const MEASURES = [
  {key: "load", title: "Load: time spent sending", never: "sent",
   colours: colourRamp(IDLE, [158, 212, 200], [65, 170, 196], [34, 94, 168], [12, 32, 110])},
  {key: "stalled", title: "Credit stalls: time spent waiting with data", never: "stalled",
   colours: colourRamp(IDLE, [254, 196, 79], [244, 109, 37], [200, 24, 30], [110, 0, 30])},
];

const centreOf = ({x, y, width, height}) => ({x: x + width / 2, y: y + height / 2});

// An area may be turned about its centre by an `angle`.
function holds(area, x, y) {
  const centre = centreOf(area);
  const [dx, dy] = [x - centre.x, y - centre.y];
  const [sin, cos] = [Math.sin(area.angle ?? 0), Math.cos(area.angle ?? 0)];
  return Math.abs(dx * cos + dy * sin) <= area.width / 2 &&
      Math.abs(dy * cos - dx * sin) <= area.height / 2;
}

// Calls `draw` with the origin at the area's centre.
function inArea(pen, area, draw) {
  const {x, y} = centreOf(area);
  pen.save();
  pen.translate(x, y);
  pen.rotate(area.angle ?? 0);
  draw();
  pen.restore();
}

// The same area, turned so that text in it does not stand on its head.
const readably = (area) =>
  (Math.cos(area.angle) < -1e-9 ? {...area, angle: area.angle + Math.PI} : area);

function drawTag(pen, text, colour, {x, y, width}) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, TAG_HEIGHT);
  Object.assign(pen, {fillStyle: "#fff", textAlign: "center"}).fillText(text, x + width / 2, y + 8);
}

// A point on a cable where a ring does not cover the label of its box.
const justOutside = ([from, bend]) =>
  between(from, bend, Math.min(7 / Math.hypot(bend.x - from.x, bend.y - from.y), 1));

function strokePath(pen, [from, bend, middle]) {
  pen.beginPath();
  pen.moveTo(from.x, from.y);
  pen.quadraticCurveTo(bend.x, bend.y, middle.x, middle.y);
  pen.stroke();
}

// Strokes the current path with a white edge.
function strokeWithHalo(pen, colour, width) {
  for (const [strokeStyle, halo] of [["#fff", 2], [colour, 0]]) {
    Object.assign(pen, {strokeStyle, lineWidth: width + halo}).stroke();
  }
}

function distanceToLine(from, to, x, y) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(from.x + share * dx - x, from.y + share * dy - y);
}

class FabricPicture {
  // `view` has the `roots` to ring, the `faults` to cross, and either the node in `focus` or the
  // `finding` whose ports to show. `choose(node)` changes the focus.
  constructor(parent, layout, measure, view) {
    const {fabric} = layout;
    Object.assign(this, {fabric, layout, measure, view});
    this.cables = fabric.ports.filter((port) => port.node.isBox && port.peer.isBox);
    this.cells = fabric.boxes.flatMap((node) => node.cells).flatMap((port) => [port, port.back]);
    this.canvas = element("canvas", {className: "picture", role: "img", ariaLabel: measure.title});
    const ramp = element("span", {});
    ramp.style.background = `linear-gradient(to right, ${measure.colours})`;
    const scale = element("span", {className: "scale note"}, "0", ramp, "100%");
    const tip = element("div", {className: "tip", hidden: true});
    parent.append(element("figure", {}, element("figcaption", {}, measure.title, scale),
                          element("div", {className: "frame"}, this.canvas), tip));

    this.canvas.onmouseleave = () => (tip.hidden = true);
    this.canvas.onmousemove = (event) => {
      const {node, port} = this.find(event.offsetX, event.offsetY);
      tip.hidden = !node;
      tip.textContent = port ? `${port.name} to ${port.back.name}, ${port.rate}\n` +
          `sending ${percent(port.load)}, stalled ${percent(port.stalled)}` : node?.name;
      tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24)}px`;
      tip.style.top = `${event.clientY + 14}px`;
    };
    this.canvas.onclick = (event) => view.choose(this.find(event.offsetX, event.offsetY).node);
  }

  isShown(port) {
    const {focus, finding} = this.view;
    if (finding) {
      return finding.ports.has(port) || finding.ports.has(port.back);
    }
    return !focus || port.node === focus || port.peer === focus;
  }

  stepOf(port) {
    return Math.round(Math.min(port[this.measure.key], 1) * COLOUR_STEPS);
  }

  find(x, y) {
    const node = this.fabric.boxes.find((box) => holds(box.area, x, y));
    if (node) {
      return {node};
    }
    let port = this.cells.find((candidate) => holds(candidate.cell, x, y));
    let nearest = 5;
    for (const cable of port ? [] : this.cables.filter((end) => this.isShown(end))) {
      const [from, bend, middle] = cable.path;
      const distance = Math.min(distanceToLine(from, bend, x, y),
                                distanceToLine(bend, middle, x, y));
      if (distance < nearest) {
        [port, nearest] = [cable, distance];
      }
    }
    return {node: port?.node, port};
  }

  draw(width, height) {
    // Browsers limit the size of a canvas.
    const scale = Math.min(Math.max(devicePixelRatio, 2), 16000 / Math.max(width, height));
    this.canvas.style.width = `${width}px`;
    Object.assign(this.canvas, {width: width * scale, height: height * scale});
    const pen = this.canvas.getContext("2d");
    pen.scale(scale, scale);
    Object.assign(pen, {font: LABEL_FONT, textAlign: "center", textBaseline: "middle"});
    this.layout.drawBackground(pen);
    this.drawCables(pen);
    this.drawCells(pen);
    this.drawBoxes(pen);
    this.tags = [];
    this.drawFaults(pen);
    this.drawRings(pen);
    this.drawTags(pen, width, height);
  }

  // The hottest come last, and where they are few, thicker, so that no crowd hides them.
  drawCables(pen) {
    const steps = this.measure.colours.map(() => []);
    this.cables.forEach((port) => this.isShown(port) && steps[this.stepOf(port)].push(port));
    // A grid or a circle is hard to read without its other cables.
    if (!(this.layout instanceof RowLayout)) {
      Object.assign(pen, {strokeStyle: FADED_COLOUR, lineWidth: 1});
      this.cables.forEach((port) => this.isShown(port) || strokePath(pen, port.path));
    }
    let asHot = steps.flat().length;
    const widest = asHot > 200 ? 2 : 3.5;
    steps.forEach((ports, step) => {
      pen.strokeStyle = this.measure.colours[step];
      pen.lineWidth = Math.min(Math.max(22 / Math.sqrt(asHot), this.layout.thinnestCable ?? 0.25),
                               step > 0 ? widest : 2);
      ports.forEach((port) => strokePath(pen, port.path));
      asHot -= ports.length;
    });
  }

  drawCells(pen) {
    for (const port of this.cells) {
      const {width, height} = port.cell;
      pen.fillStyle = this.isShown(port) ? this.measure.colours[this.stepOf(port)] : FADED_COLOUR;
      inArea(pen, port.cell, () => pen.fillRect(
          -width / 2, -height / 2, width - (width > 5 ? 1 : 0), height - (height > 3 ? 1 : 0)));
    }
  }

  drawBoxes(pen) {
    for (const node of this.fabric.boxes) {
      const {width, height} = node.area;
      const isSwitch = node.role === "switch";
      inArea(pen, node.area, () => {
        pen.fillStyle = node === this.view.focus ? "#009e73" : isSwitch ? "#616e7c" : "#e9edf1";
        pen.fillRect(-width / 2, -height / 2, width, height);
      });
      if (node.label) {
        const angle = (node.area.angle ?? 0) - (node.isUpright ? Math.PI / 2 : 0);
        pen.fillStyle = isSwitch ? "#fff" : "#1f2933";
        inArea(pen, readably({...node.area, angle}), () => pen.fillText(node.label, 0, 0.5));
      }
    }
  }

  // A cross on both halves of a cable, or on the corner of a node.
  drawFaults(pen) {
    const struck = this.view.faults.filter(({hasStruck}) => hasStruck);
    struck.forEach(({kind, briefly, node, isWholeNode, ports}, rank) => {
      const points = isWholeNode && node.area ? [{x: node.area.x, y: node.area.y}]
          : ports.flatMap((port) => (port.cell ? [centreOf(port.cell)]
              : port.path ? [port.path[2], port.back.path[2]] : []));
      for (const {x, y} of points) {
        pen.beginPath();
        for (const slant of [-5, 5]) {
          pen.moveTo(x - 5, y - slant);
          pen.lineTo(x + 5, y + slant);
        }
        strokeWithHalo(pen, FAULT_COLOUR, 2.5);
      }
      if (points.length > 0 && rank < MOST_MARKS_NAMED) {
        this.tags.push({text: `${kind} ${briefly}`, colour: FAULT_COLOUR, point: points[0]});
      }
    });
  }

  drawRings(pen) {
    const ports = [...this.view.finding?.ports ?? this.view.roots]
        .filter((port) => (port.cell || port.path) && this.isShown(port));
    ports.forEach((port, rank) => {
      const point = port.cell ? centreOf(port.cell) : justOutside(port.path);
      const isNamed = rank < MOST_MARKS_NAMED;
      pen.beginPath();
      pen.arc(point.x, point.y, isNamed ? 7 : 3, 0, 2 * Math.PI);
      strokeWithHalo(pen, ROOT_COLOUR, isNamed ? 2 : 0.8);
      if (isNamed) {
        this.tags.push({text: `${port.node.brief}:${port.number}`, colour: ROOT_COLOUR, point});
      }
    });
  }

  // Each goes to the nearest place where it covers no other tag and, if it can, no box.
  drawTags(pen, width, height) {
    const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width &&
        a.y < b.y + b.height && b.y < a.y + a.height;
    const taken = this.tags.map(
        ({point}) => ({x: point.x - 6, y: point.y - 6, width: 12, height: 12}));
    for (const {text, colour, point} of this.tags) {
      const size = textWidth(text) + 8;
      const places = [-24, 9, -41, 26, -58, 43, -75, 60].flatMap((down) => [9, -9 - size].map(
          (aside) => ({x: point.x + aside, y: point.y + down, width: size, height: TAG_HEIGHT})))
          .filter((area) => area.x >= 0 && area.x + size <= width && area.y >= 0 &&
              area.y + TAG_HEIGHT <= height && !taken.some((other) => overlap(area, other)));
      const place = places.slice(0, 8).find(
          (area) => !this.fabric.boxes.some((box) => overlap(area, box.area))) ?? places[0];
      if (place) {
        taken.push(place);
        const corner = {x: place.x + (place.x < point.x ? size : 0), y: place.y + TAG_HEIGHT / 2};
        Object.assign(pen, {strokeStyle: colour, lineWidth: 1});
        strokePath(pen, [between(point, corner, 0.3), corner, corner]);
        drawTag(pen, text, colour, place);
      }
    }
  }
}
