// The layouts of rails, tori, rings and dragonflies. layout_rows.js says what a layout provides.

const MOST_HOSTS_AS_BOXES = 40;
const LABELLED_PITCH = 64;  // of a torus's switches

function drawCaption(pen, text, x, y, textAlign = "center") {
  pen.save();
  Object.assign(pen, {fillStyle: CAPTION_COLOUR, textAlign}).fillText(text, x, y);
  pen.restore();
}

// How far a cable lies beside the middle one of those between the same two switches. Its two ends
// get the same answer.
function parallelOffset(port) {
  const own = byName(port.node, port.peer) < 0 ? port : port.back;
  const parallel = own.node.links.filter(({peer}) => peer === own.peer);
  return (parallel.indexOf(own) - (parallel.length - 1) / 2) * Math.min(5, 12 / parallel.length);
}

// A tree whose leaves head the columns of a table, with a line for each server.
class RailLayout extends RowLayout {
  constructor(fabric, units) {
    super(fabric);
    [this.leaves] = this.rows;
    const onRails = new Set(units.flat());
    const first = (unit) => Math.min(...unit.map(({place}) => place));
    this.units = [...units.sort((a, b) => first(a) - first(b)),
                  this.leaves.filter((leaf) => !onRails.has(leaf))]
        .map((unit) => unit.filter((leaf) => leaf.level === 0)).filter((unit) => unit.length > 0)
        .map((leaves) => ({leaves, servers: [...new Set(leaves.flatMap(
            ({cells}) => cells.map(({peer}) => peer.server)))].filter(Boolean).sort(byName)}));
    // Before each unit is room for its servers' names, if the units are few.
    this.gutter = this.units.length <= 4 ? Math.max(this.leaves.length / 22, 0.4) : 0.4;
    this.slots = this.leaves.length + this.units.length * this.gutter;
    this.labelledWidth = Math.max(this.labelledWidth, this.slots * 15);
    let slot = 0;
    for (const {leaves} of this.units) {
      slot += this.gutter;
      leaves.forEach((leaf) => (leaf.place = (slot++ + 0.5) / this.slots));
    }
    const rails = new Set(units.flat().map(({rail}) => rail)).size;
    this.description = `${rails} rails. Under the leaves, each line is a server and each column ` +
        "a rail. The left cell is the leaf's port, and the right one the adapter's.";
  }

  slotOf(row) {
    return row === this.leaves ? 1 / this.slots : super.slotOf(row);
  }

  // Adapters that are in no server come after the servers.
  arrangeCells(row) {
    if (row !== this.leaves) {
      return super.arrangeCells(row);
    }
    const linesOf = new Map(this.units.flatMap(({leaves, servers}) => leaves.map((leaf) => {
      let spare = servers.length;
      return [leaf, groupBy(leaf.cells, ({peer}) =>
        (peer.server ? servers.indexOf(peer.server) : spare++))];
    })));
    const lines = Math.max(...[...linesOf.values()].flat().map(([line]) => line + 1));
    this.lineHeight = Math.min(Math.max(Math.floor(360 / lines), 3), 14);
    this.top = row[0].area.y + row[0].area.height + 18;
    for (const [{area}, own] of linesOf) {
      const span = Math.min(area.width, 64);
      for (const [line, ports] of own) {
        const width = span / ports.length / 2;
        ports.flatMap((port) => [port, port.back]).forEach((port, at) => {
          port.cell = {x: area.x + (area.width - span) / 2 + at * width,
                       y: this.top + line * this.lineHeight, width, height: this.lineHeight};
        });
      }
    }
    return 18 + lines * this.lineHeight;
  }

  drawBackground(pen) {
    for (const {leaves, servers} of this.units) {
      const [{area: first}, {area: last}] = [leaves[0], leaves.at(-1)];
      const room = (this.gutter * pen.canvas.clientWidth) / this.slots - 2;
      const isNamed = this.lineHeight >= LABEL_HEIGHT && servers.length > 0 &&
          labelNodes(servers, room);
      servers.forEach(({label}, line) => {
        const y = this.top + (line + 0.5) * this.lineHeight - 0.5;
        pen.fillStyle = "#cbd2d9";
        pen.fillRect(first.x, y - 0.5, last.x + last.width - first.x, 1);
        if (isNamed && label) {
          drawCaption(pen, label, first.x - 3, y + 1, "right");
        }
      });
      for (const {rail, area} of leaves.filter((leaf) => leaf.rail !== undefined)) {
        const text = [`rail ${rail}`, `${rail}`].find((own) => textWidth(own) <= area.width);
        drawCaption(pen, text ?? "", area.x + area.width / 2, this.top - 8);
      }
    }
  }
}

// A grid of the first two dimensions for each place in the others.
class TorusLayout {
  constructor(fabric, torus) {
    Object.assign(this, {fabric, ...torus});
    this.isNarrow = this.sizes.length === 2 && this.sizes[0] <= 8;
    const [columns, lines] = this.sizes;
    // With so many planes side by side, the picture is about square.
    this.leastAcross = Math.ceil(Math.sqrt(this.grid.length) / columns);
    this.labelledWidth = Math.min(this.leastAcross, this.grid.length / (columns * lines)) *
        (columns + 0.4) * LABELLED_PITCH;
    this.thinnestCable = 2;  // no two cross
    const slanting = ", and a slanting one leads to the same place in another plane";
    this.description = `A torus of ${this.sizes.join("\u00d7")} switches. A cable that leaves ` +
        `the grid comes back at its other side${this.sizes.length > 2 ? slanting : ""}` +
        ". Under a switch, the upper cells are its ports to hosts, and the lower the hosts' own.";
  }

  arrange(width) {
    const [columns, lines] = this.sizes;
    const planes = this.grid.length / (columns * lines);
    const most = Math.max(Math.floor(width / ((columns + 0.4) * LABELLED_PITCH)), this.leastAcross);
    const across = Math.ceil(planes / Math.ceil(planes / most));
    const pitch = Math.min(width / across / (columns + 0.4), 130);
    const box = {width: pitch * 0.56, height: Math.min(BOX_HEIGHT, pitch * 0.3)};
    const cellsOf = (node) => arrangeCellBlocks([node], Math.min(pitch / 10, 8), 2);
    const depth = this.grid.reduce((deepest, {cells}) => Math.max(
        deepest, cellsOf({cells, area: {x: 0, y: 0, ...box}})), 0);
    const tile = {x: box.width, y: box.height + depth};
    const step = {x: pitch, y: tile.y + pitch * 0.44};
    const heading = planes > 1 ? 22 : 6;
    this.planes = Array.from({length: planes}, (_, plane) => ({
      x: (((plane % across) + 0.5) * width) / across - (columns * step.x) / 2,
      y: Math.floor(plane / across) * (lines * step.y + heading + 8) + heading,
      width: columns * step.x, height: lines * step.y,
      coordinates: this.coordinatesOf(this.grid[plane * columns * lines]).slice(2),
    }));
    this.grid.forEach((node, place) => {
      const [column, line] = this.coordinatesOf(node);
      const plane = this.planes[Math.floor(place / (columns * lines))];
      const centre = {x: plane.x + (column + 0.5) * step.x, y: plane.y + (line + 0.5) * step.y};
      node.area = {x: centre.x - tile.x / 2, y: centre.y - tile.y / 2, ...box};
      node.tile = {...node.area, height: tile.y};
      cellsOf(node);
      node.links.forEach((port) => (port.path = this.pathOf(port, centre, tile, step)));
    });
    labelNodes(this.grid, box.height >= LABEL_HEIGHT ? box.width - 2 : 0);
    return this.planes.at(-1).y + lines * step.y + 8;
  }

  // From the edge of the switch's tile, half of the way to the next tile in that direction.
  pathOf(port, centre, tile, step) {
    const [own, far] = [port.node, port.peer].map(this.coordinatesOf);
    const dimension = own.findIndex((value, at) => value !== far[at]);
    const size = this.sizes[dimension];
    const isForward = size === 2 ? own[dimension] === 0
                                 : (own[dimension] + 1) % size === far[dimension];
    const lean = 1 / Math.floor(dimension / 2) ** 2;  // further dimensions lie ever flatter
    const [x, y] = ([[1, 0], [0, 1]][dimension] ?? [1, dimension % 2 === 0 ? -lean : lean])
        .map((part) => (isForward ? part : -part));
    // Level cables meet the box, and not the cells under it.
    const offset = parallelOffset(port) - (y === 0 ? (tile.y - port.node.area.height) / 2 : 0);
    const point = (reach) => ({x: centre.x + (x * reach.x) / 2 + (x === 0 ? offset : 0),
                               y: centre.y + (y * reach.y) / 2 + (x === 0 ? 0 : offset)});
    const [from, to] = [point(tile), point(dimension < 2 ? step : between(tile, step, 0.7))];
    return [from, between(from, to), to];
  }

  drawBackground(pen) {
    for (const {x, y, width, height, coordinates} of this.planes) {
      Object.assign(pen, {fillStyle: "#f8f9fb"}).fillRect(x, y, width, height);
      if (coordinates.length > 0) {
        drawCaption(pen, `plane ${coordinates.join(", ")}`, x + width / 2, y - 9);
      }
    }
    Object.assign(pen, {strokeStyle: "#9aa5b1", lineWidth: 1});
    this.grid.forEach(({tile}) => pen.strokeRect(tile.x, tile.y, tile.width, tile.height));
  }
}

// Groups of switches around a circle, with their hosts outside it and their cables inside.
class CircleLayout {
  constructor(fabric, groups, description) {
    Object.assign(this, {fabric, groups});
    this.isNarrow = fabric.switches.length <= 80;
    this.gap = groups.length > 1 ? 0.7 : 0;
    this.slots = fabric.switches.length + groups.length * this.gap;
    this.labelledWidth = Math.min(this.slots * 11 + 130, 4000);
    this.description = `${description} Outside a switch, the inner cells are its ports to hosts, ` +
        "and the outer the hosts' own.";
  }

  at(angle, radius, aside = 0) {
    const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
    return {x: this.centre.x + radius * sin + aside * cos,
            y: this.centre.y - radius * cos + aside * sin};
  }

  // Its `angle` turns it about its centre.
  areaAt(angle, radius, aside, width, height) {
    const {x, y} = this.at(angle, radius, aside);
    return {x: x - width / 2, y: y - height / 2, width, height, angle};
  }

  arrange(width) {
    const size = Math.min(width, Math.max(this.labelledWidth, 380));
    const turn = (2 * Math.PI) / this.slots;
    const widthAt = (height) => Math.min((size / 2 - 46 - height) * turn * 0.82, 70);
    const boxHeight = labelRow(this.fabric.switches, widthAt(BOX_HEIGHT));
    const boxWidth = widthAt(boxHeight);
    const hosts = this.fabric.switches.reduce((most, {cells}) => Math.max(most, cells.length), 1);
    const columns = Math.min(Math.max(Math.floor(boxWidth / 6), 1), hosts);
    const lines = Math.ceil(hosts / columns);
    const cell = {width: boxWidth / columns, height: Math.min(20 / lines, 9)};
    this.centre = {x: width / 2, y: size / 2};
    this.outside = size / 2 - (this.groups.length > 1 ? 20 : 4);
    this.inside = this.outside - 2 * lines * cell.height - boxHeight - 8;
    this.groups.forEach((group, index) => group.forEach((node, member) => {
      node.group = group;
      const lead = this.groups.length > 1 ? (group.length - 1) / 2 : 0;
      node.angle = (index * (group.length + this.gap) + member - lead) * turn;
      node.area = this.areaAt(node.angle, this.inside + boxHeight / 2, 0, boxWidth, boxHeight);
      node.cells.forEach((port, at) => [port, port.back].forEach((end, block) => {
        const line = Math.floor(at / columns) + block * lines + 0.5;
        end.cell = this.areaAt(
            node.angle, this.inside + boxHeight + 2 + block * 2 + line * cell.height,
            ((at % columns) + 0.5) * cell.width - boxWidth / 2, cell.width, cell.height);
      }));
    }));
    this.arrangeCables(boxWidth);
    return size;
  }

  // The farther a cable goes, the nearer to the centre it bends.
  arrangeCables(boxWidth) {
    const ahead = ({node, peer}) => (peer.angle - node.angle + 2 * Math.PI) % (2 * Math.PI);
    const ends = new Map(this.fabric.switches.flatMap((node) => [...node.links]
        .sort((a, b) => ahead(b) - ahead(a) ||
            (parallelOffset(a) - parallelOffset(b)) * byName(node, a.peer))
        .map((port, at, {length}) =>
          [port, this.at(node.angle, this.inside, ((at + 0.5) / length - 0.5) * boxWidth * 0.8)])));
    for (const [port, from] of ends) {
      const to = ends.get(port.back);
      const isGlobal = port.node.group !== port.peer.group;
      const reach = Math.hypot(from.x - to.x, from.y - to.y) / this.inside;
      const control = between(between(from, to), this.centre,
                              Math.min(isGlobal ? 0.35 + reach / 8 : 0.05 + reach / 3, 0.5));
      port.path = [from, between(from, control), between(between(from, to), control)];
    }
  }

  drawBackground(pen) {
    const margin = (Math.PI / this.slots) * 1.3;
    (this.groups.length > 1 ? this.groups : []).forEach((group, index) => {
      const [from, to] = [group[0].angle - margin, group.at(-1).angle + margin];
      pen.beginPath();
      pen.arc(this.centre.x, this.centre.y, (this.inside + this.outside) / 2 - 2,
              from - Math.PI / 2, to - Math.PI / 2);
      Object.assign(pen, {strokeStyle: BAND_COLOUR, lineWidth: this.outside - this.inside + 4})
          .stroke();
      const text = (to - from) * this.outside > 60 ? `group ${index}` : `${index}`;
      inArea(pen, readably(this.areaAt((from + to) / 2, this.outside + 9, 0, 0, 0)),
             () => drawCaption(pen, text, 0, 0));
    });
  }
}

// The layout of a torus, a ring or a dragonfly. A tree, half of whose switches may have no hosts,
// can have the same cables as a small one of those.
function directLayout(fabric) {
  const {switches, hosts} = fabric;
  const hasHosts = (node) => node.cables.some(({peer}) => peer.role === "host");
  if (switches.length < 4 || switches.filter(hasHosts).length * 2 <= switches.length ||
      switches.some((node) => node.cables.some(({peer}) => peer === node)) ||
      hosts.some((node) => node.cables.some(({peer}) => peer.role !== "switch"))) {
    return undefined;
  }
  const torus = findTorus(switches);
  if (torus) {
    return torus.sizes.length > 1 ? new TorusLayout(fabric, torus)
        : new CircleLayout(fabric, [torus.grid], `A ring of ${switches.length} switches.`);
  }
  const groups = findDragonfly(switches)?.map((group) => group.sort(byName));
  return groups && new CircleLayout(
      fabric, groups.sort((a, b) => byName(a[0], b[0])),
      groups.length > 1 ? `A dragonfly of ${groups.length} groups of ${groups[0].length} switches.`
                        : `A full mesh of ${switches.length} switches.`);
}

function chooseLayout(fabric) {
  fabric.chooseBoxes(true);
  const direct = directLayout(fabric);
  const units = !direct && fabric.boxes.length === fabric.switches.length && findRails(fabric);
  if (direct || units) {
    return direct ?? new RailLayout(fabric, units);
  }
  fabric.chooseBoxes(fabric.hosts.length > MOST_HOSTS_AS_BOXES);
  return new RowLayout(fabric);
}
