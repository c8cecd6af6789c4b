// Draws a Fabric with each port coloured by one measure.

const COLOUR_STEPS = 20;
const ROOT_COLOUR = "#111";
const MOST_ROOTS_NAMED = 3;

function colourRamp(...stops) {
  return Array.from({length: COLOUR_STEPS + 1}, (_, step) => {
    const at = (step / COLOUR_STEPS) * (stops.length - 1);
    const [low, high] = [stops[Math.floor(at)], stops[Math.ceil(at)]];
    return `rgb(${low.map((value, i) => Math.round(value + (high[i] - value) * (at % 1)))})`;
  });
}

const IDLE = [217, 222, 228];
const MEASURES = [
  {key: "load", title: "Load: time spent sending",
   colours: colourRamp(IDLE, [158, 212, 200], [65, 170, 196], [34, 94, 168], [12, 32, 110])},
  {key: "stalled", title: "Credit stalls: time spent waiting with data",
   colours: colourRamp(IDLE, [254, 196, 79], [244, 109, 37], [200, 24, 30], [110, 0, 30])},
];

// A port's half of its cable, as a quadratic curve. Cables within a row arch over it.
function halfCable(port) {
  const [from, to] = [port.end, port.back.end];
  const rise = port.node.level === port.peer.level
      ? Math.min(10 + Math.abs(from.x - to.x) / 12, port.node.area.y - 4, 52) : 0;
  const middle = {x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 - rise};
  const bend = {x: (from.x + middle.x) / 2, y: rise > 0 ? middle.y : (from.y + middle.y) / 2};
  return [from, bend, middle];
}

const holds = (area, x, y) =>
  x >= area.x && x <= area.x + area.width && y >= area.y && y <= area.y + area.height;

function distanceToLine(from, to, x, y) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const along = ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(from.x + share * dx - x, from.y + share * dy - y);
}

class FabricPicture {
  // `view` has the `roots` to ring, the node in `focus`, and `choose(node)` to change that.
  constructor(parent, fabric, measure, view) {
    Object.assign(this, {fabric, measure, view});
    this.cables = fabric.ports.filter((port) => port.node.isBox && port.peer.isBox);
    this.cells = fabric.boxes.flatMap((node) => node.cells).flatMap((port) => [port, port.back]);
    this.canvas = element("canvas", {className: "picture", role: "img", ariaLabel: measure.title});
    const ramp = element("span", {});
    ramp.style.background = `linear-gradient(to right, ${measure.colours})`;
    const scale = element("span", {className: "scale note"}, "0", ramp, "100%");
    const tip = element("div", {className: "tip", hidden: true});
    parent.append(element("figure", {}, element("figcaption", {}, measure.title, scale),
                          this.canvas, tip));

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
    const focus = this.view.focus;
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
      const [from, bend, middle] = halfCable(cable);
      const distance = Math.min(distanceToLine(from, bend, x, y),
                                distanceToLine(bend, middle, x, y));
      if (distance < nearest) {
        [port, nearest] = [cable, distance];
      }
    }
    return {node: port?.node, port};
  }

  draw(width, height) {
    const scale = Math.max(devicePixelRatio, 2);
    Object.assign(this.canvas, {width: width * scale, height: height * scale});
    const pen = this.canvas.getContext("2d");
    pen.scale(scale, scale);
    Object.assign(pen, {font: "11px system-ui, sans-serif", textAlign: "center",
                        textBaseline: "middle"});
    this.drawCables(pen);
    this.drawCells(pen);
    this.drawBoxes(pen);
    this.drawRoots(pen, width);
  }

  // The hottest come last, and where they are few, thicker, so that no crowd hides them.
  drawCables(pen) {
    const steps = this.measure.colours.map(() => []);
    this.cables.forEach((port) => this.isShown(port) && steps[this.stepOf(port)].push(port));
    let asHot = steps.flat().length;
    const widest = asHot > 200 ? 2 : 3.5;
    steps.forEach((ports, step) => {
      pen.strokeStyle = this.measure.colours[step];
      pen.lineWidth = Math.min(Math.max(22 / Math.sqrt(asHot), 0.25), step > 0 ? widest : 2);
      for (const port of ports) {
        const [from, bend, middle] = halfCable(port);
        pen.beginPath();
        pen.moveTo(from.x, from.y);
        pen.quadraticCurveTo(bend.x, bend.y, middle.x, middle.y);
        pen.stroke();
      }
      asHot -= ports.length;
    });
  }

  drawCells(pen) {
    for (const port of this.cells) {
      const {x, y, width, height} = port.cell;
      pen.globalAlpha = this.isShown(port) ? 1 : 0.25;
      pen.fillStyle = this.measure.colours[this.stepOf(port)];
      pen.fillRect(x, y, width - (width > 5 ? 1 : 0), height - (height > 3 ? 1 : 0));
    }
    pen.globalAlpha = 1;
  }

  // A row has names if most of them fit, or else their numbers if those tell them apart.
  drawBoxes(pen) {
    for (const row of this.fabric.rows) {
      const fits = (text) => pen.measureText(text).width <= row[0].area.width - 2;
      const named = row[0].area.width > 60 ||
          row.filter((node) => fits(node.name)).length > row.length * 0.9;
      const numberOf = (node) => node.name.match(/(?<!\d)\d*$/)[0];
      const numbers = new Set(row.map(numberOf));
      const numbered = numbers.size === row.length && [...numbers].every(fits);
      for (const node of row) {
        const {x, y, width, height} = node.area;
        const isSwitch = node.role === "switch";
        pen.fillStyle = node === this.view.focus ? "#009e73" : isSwitch ? "#616e7c" : "#e9edf1";
        pen.fillRect(x, y, width, height);
        if (named || numbered) {
          let label = named ? shortened(node.name, 40) : numberOf(node);
          while (label.length > 2 && !fits(label)) {
            label = shortened(label, label.length - 1);
          }
          pen.fillStyle = isSwitch ? "#fff" : "#1f2933";
          pen.fillText(label, x + width / 2, y + height / 2 + 0.5);
        }
      }
    }
  }

  drawRoots(pen, width) {
    const labels = [];
    this.view.roots.forEach((port, rank) => {
      const {cell, end} = port;
      if (!(cell || end) || !this.isShown(port)) {
        return;
      }
      const {x, y} = cell ? {x: cell.x + cell.width / 2, y: cell.y + cell.height / 2} : end;
      const named = rank < MOST_ROOTS_NAMED;
      pen.beginPath();
      pen.arc(x, y, named ? 7 : 3, 0, 2 * Math.PI);
      for (const [strokeStyle, halo] of [["#fff", 2], [ROOT_COLOUR, 0]]) {
        Object.assign(pen, {strokeStyle, lineWidth: (named ? 2 : 0.8) + halo}).stroke();
      }
      if (named) {
        const text = `${shortened(port.node.name, 44)}:${port.number}`;
        const size = pen.measureText(text).width + 8;
        const upward = !cell && port.peer.level >= port.node.level;
        const area = {x: x + 10 + size < width ? x + 10 : x - 10 - size, y: y + (upward ? -20 : 5),
                      width: size, height: 15};
        while (labels.some((other) => Math.abs(other.area.y - area.y) < 16 &&
                                      Math.abs(other.area.x - area.x) < size + other.area.width)) {
          area.y += upward ? -16 : 16;
        }
        labels.push({text, area});
      }
    });
    for (const {text, area} of labels) {
      pen.fillStyle = ROOT_COLOUR;
      pen.fillRect(area.x, area.y, area.width, area.height);
      pen.fillStyle = "#fff";
      pen.fillText(text, area.x + area.width / 2, area.y + 8);
    }
  }
}
