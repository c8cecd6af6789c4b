// Places a fabric's nodes in rows: hosts at the bottom, then switches by their distance from them.
//
// Every layout has a `description`, `isNarrow` if two pictures fit side by side, and
// `drawBackground(pen)`. Its `arrange(width)` returns the height, and gives each box its `area` and
// `label`, each port to or from a host that is no box its `cell`, and each other port its `path`:
// the three points of a quadratic curve from the port to the middle of its cable.

const BOX_HEIGHT = 18;
const LONGEST_UPRIGHT_LABEL = 84;
const BAND_COLOUR = "#f1f4f7";
const CAPTION_COLOUR = "#5b6773";

const collator = new Intl.Collator("en", {numeric: true});
const byName = (a, b) => collator.compare(a.name, b.name);
const between = (from, to, share = 0.5) =>
  ({x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share});

class RowLayout {
  constructor(fabric) {
    this.fabric = fabric;
    this.rows = this.rank();
    this.untangle();
    this.isNarrow = !fabric.hostsAreCells && this.rows.every((row) => row.length <= 12);
    this.description = fabric.hostsAreCells ? "Under a switch, the upper block of cells is its " +
        "ports to hosts, and the lower the hosts' own ports." : "";
    // At this width every box has room for an upright label.
    this.labelledWidth = Math.max(0, ...this.rows.map((row) => row.length)) * 15;
  }

  rank() {
    const switches = this.fabric.boxes.filter((node) => node.role === "switch");
    const hostsOn = (node) => node.cables.filter((port) => port.peer.role === "host").length;
    // A stray host on a spine does not make it a leaf.
    const most = switches.reduce((count, node) => Math.max(count, hostsOn(node)), 0);
    const leaves = new Set(switches.filter((node) => hostsOn(node) * 4 >= most));
    const isLeaf = (node) => leaves.has(node) ||
        (hostsOn(node) > 0 && !node.neighbours.some((other) => leaves.has(other)));
    const left = new Set(switches);
    const rows = [this.fabric.boxes.filter((node) => node.role !== "switch"), []];
    for (let row = switches.filter(isLeaf), level = 1; left.size > 0; ++level) {
      row.forEach((node) => left.delete(node));
      (rows[level] ??= []).push(...row);
      row = [...new Set(row.flatMap((node) => node.neighbours))].filter((node) => left.has(node));
      if (row.length === 0) {
        [row, level] = [[...left].slice(0, 1), 0];  // an island
      }
    }
    return rows.filter((row) => row.length > 0);
  }

  // Sorts each row by where its neighbours in the row before lie, downwards and then upwards.
  untangle() {
    const spread = (row) => row.forEach((node, at) => (node.place = (at + 0.5) / row.length));
    this.rows.forEach((row, level) => {
      row.forEach((node) => (node.level = level));
      spread(row.sort(byName));
    });
    const levels = [...this.rows.keys()];
    for (const [order, step] of [[[...levels].reverse(), 1], [levels, -1], [[0], 1]]) {
      for (const row of order.map((level) => this.rows[level] ?? [])) {
        for (const node of row) {
          const near = node.neighbours.filter((other) => other.level === node.level + step);
          const mean = near.reduce((sum, other) => sum + other.place, 0) / near.length;
          // A few missing cables must not shuffle the leaves and spines of a two-level tree.
          const reachesMost = near.length > Math.max(this.rows[node.level + step]?.length * 0.6, 2);
          node.pull = Math.round((reachesMost ? 0.5 : near.length > 0 ? mean : node.place) * 1e6);
        }
        spread(row.sort((a, b) => a.pull - b.pull));
      }
    }
  }

  arrange(width) {
    const gap = this.fabric.hostsAreCells ? 96 : 72;
    let y = 26;
    for (const row of [...this.rows].reverse()) {
      const boxWidth = Math.min(this.slotOf(row) * width * 0.86,
                                row[0].role === "switch" ? 150 : 90);
      const height = labelRow(row, boxWidth);
      const inRow = (node) => node.neighbours.some((other) => other.level === node.level);
      y += row.length > 2 && row.some(inRow) ? 30 : 0;
      for (const node of row) {
        node.area = {x: node.place * width - boxWidth / 2, y, width: boxWidth, height};
      }
      y += height + this.arrangeCells(row) + gap;
    }
    const ends = new Map(this.fabric.boxes.flatMap(cableEnds));
    for (const [port, from] of ends) {
      // Cables within a row arch over it.
      const to = ends.get(port.back);
      const rise = port.node.level === port.peer.level
          ? Math.min(10 + Math.abs(from.x - to.x) / 12, port.node.area.y - 4, 52) : 0;
      const middle = {x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 - rise};
      port.path = [from, {...between(from, middle), ...(rise > 0 && {y: middle.y})}, middle];
    }
    return Math.max(y - gap + 8, 0);
  }

  // The share of the width that each box has.
  slotOf(row) {
    return 1 / row.length;
  }

  // Returns their depth.
  arrangeCells(row) {
    return arrangeCellBlocks(row, 72, 6);
  }

  drawBackground() {}
}

// Labels stand upright in boxes that are too narrow for them. Returns the height of the boxes.
function labelRow(row, boxWidth) {
  const isUpright = !labelNodes(row, boxWidth - 2) && boxWidth >= LABEL_HEIGHT &&
      labelNodes(row, LONGEST_UPRIGHT_LABEL);
  row.forEach((node) => (node.isUpright = isUpright));
  return isUpright ? Math.max(...row.map(({label}) => textWidth(label ?? ""))) + 8 : BOX_HEIGHT;
}

// Two blocks under each switch of a row: its ports to hosts, then the hosts' own ports. Returns
// their depth.
function arrangeCellBlocks(row, blockHeight, gap) {
  const most = row.reduce((count, {cells}) => Math.max(count, cells.length), 0);
  if (most === 0) {
    return 0;
  }
  const columns = Math.min(Math.max(Math.floor(row[0].area.width / 8), 1), most);
  const lines = Math.ceil(most / columns);
  const width = row[0].area.width / columns;
  const height = Math.min(Math.max(Math.floor(blockHeight / lines), 2), 9);
  for (const {area, cells} of row) {
    cells.forEach((port, at) => {
      const x = area.x + (at % columns) * width;
      const y = area.y + area.height + gap / 2 + Math.floor(at / columns) * height;
      port.cell = {x, y, width, height};
      port.back.cell = {x, y: y + lines * height + gap, width, height};
    });
  }
  return 2 * lines * height + gap * 1.5;
}

// Each port with its point. They are spread along the box, so that parallel cables stay apart.
function cableEnds(node) {
  const {x, y, width, height} = node.area;
  const lowerEnd = (port) => (port.node.level <= port.peer.level ? port : port.back).number;
  return [-1, 0, 1].flatMap((side) => node.links
      .filter((port) => Math.sign(port.peer.level - node.level) === side)
      .sort((a, b) => a.peer.place - b.peer.place || lowerEnd(a) - lowerEnd(b))
      .map((port, at, {length}) =>
        [port, {x: x + (width * (at + 0.5)) / length, y: side < 0 ? y + height : y}]));
}
