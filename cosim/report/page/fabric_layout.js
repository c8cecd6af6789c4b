// Places a fabric's nodes in rows: hosts at the bottom, then switches by their distance from them.

const MOST_HOSTS_AS_BOXES = 40;

class Fabric {
  constructor(nodes, ports) {
    this.nodes = nodes.map(([name, role]) => ({name, role, ports: []}));
    this.ports = ports.map(([node, number, peer, peerNumber, rate, load, stalled, discards]) => {
      const port = {node: this.nodes[node], number, peer: this.nodes[peer], rate, load, stalled,
                    discards, name: `${nodes[node][0]}:${number}`};
      port.node.ports[number] = port;
      return Object.assign(port, {peerNumber});
    });
    for (const port of this.ports) {
      port.back = port.peer.ports[port.peerNumber];
    }
    const hosts = this.nodes.filter((node) => node.role === "host");
    // Many hosts are cells under their switch. Adapters inside switches carry no flows.
    this.hostsAreCells = hosts.length > MOST_HOSTS_AS_BOXES;
    for (const node of this.nodes) {
      node.cables = node.ports.filter((port) => port.peer.role !== "inner");
      node.isBox = node.role === "switch" || (node.role === "host" &&
          (!this.hostsAreCells || node.cables.some((port) => port.peer.role !== "switch")));
    }
    this.boxes = this.nodes.filter((node) => node.isBox);
    for (const node of this.boxes) {
      node.cells = node.cables.filter((port) => !port.peer.isBox);
      node.neighbours = [...new Set(node.cables.map((port) => port.peer))].filter((n) => n.isBox);
    }
    this.rows = this.rank();
    this.untangle();
  }

  port([node, number]) {
    return this.nodes[node].ports[number];
  }

  rank() {
    const switches = this.boxes.filter((node) => node.role === "switch");
    const hostsOn = (node) => node.cables.filter((port) => port.peer.role === "host").length;
    // A stray host on a spine does not make it a leaf.
    const most = switches.reduce((count, node) => Math.max(count, hostsOn(node)), 0);
    const leaves = new Set(switches.filter((node) => hostsOn(node) * 4 >= most));
    const isLeaf = (node) => leaves.has(node) ||
        (hostsOn(node) > 0 && !node.neighbours.some((other) => leaves.has(other)));
    const left = new Set(switches);
    const rows = [this.boxes.filter((node) => node.role !== "switch"), []];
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
    const collator = new Intl.Collator("en", {numeric: true});
    const spread = (row) => row.forEach((node, at) => (node.place = (at + 0.5) / row.length));
    this.rows.forEach((row, level) => {
      row.forEach((node) => (node.level = level));
      spread(row.sort((a, b) => collator.compare(a.name, b.name)));
    });
    const levels = [...this.rows.keys()];
    for (const [order, step] of [[[...levels].reverse(), 1], [levels, -1], [[0], 1]]) {
      for (const row of order.map((level) => this.rows[level] ?? [])) {
        for (const node of row) {
          const near = node.neighbours.filter((other) => other.level === node.level + step);
          const mean = near.reduce((sum, other) => sum + other.place, 0) / near.length;
          node.pull = Math.round((near.length > 0 ? mean : node.place) * 1e6);
        }
        spread(row.sort((a, b) => a.pull - b.pull));
      }
    }
  }

  // Gives each box and cell its rectangle, and each cable's end its point. Returns the height.
  arrange(width) {
    const BOX_HEIGHT = 18;
    const gap = this.hostsAreCells ? 96 : 72;
    let y = 26;
    for (const row of [...this.rows].reverse()) {
      const slot = width / row.length;
      const boxWidth = Math.min(slot * 0.86, row[0].role === "switch" ? 150 : 90);
      const inRow = (node) => node.neighbours.some((other) => other.level === node.level);
      y += row.length > 2 && row.some(inRow) ? 30 : 0;
      let depth = 0;
      for (const node of row) {
        node.area = {x: node.place * width - boxWidth / 2, y, width: boxWidth, height: BOX_HEIGHT};
        depth = Math.max(depth, arrangeCells(node));
      }
      y += BOX_HEIGHT + depth + gap;
    }
    this.boxes.forEach(arrangeCableEnds);
    return Math.max(y - gap + 8, 0);
  }
}

// Two blocks under the switch: its ports to hosts, then the hosts' own ports. Returns their depth.
function arrangeCells({area, cells}) {
  if (cells.length === 0) {
    return 0;
  }
  const columns = Math.min(Math.max(Math.floor(area.width / 8), 1), cells.length);
  const lines = Math.ceil(cells.length / columns);
  const width = area.width / columns;
  const height = Math.min(Math.max(Math.floor(72 / lines), 2), 9);
  cells.forEach((port, at) => {
    const x = area.x + (at % columns) * width;
    const y = area.y + area.height + 3 + Math.floor(at / columns) * height;
    port.cell = {x, y, width, height};
    port.back.cell = {x, y: y + lines * height + 6, width, height};
  });
  return 2 * lines * height + 9;
}

// Ends are spread along the box, so that parallel cables stay apart.
function arrangeCableEnds(node) {
  const {x, y, width, height} = node.area;
  const lowerEnd = (port) => (port.node.level <= port.peer.level ? port : port.back).number;
  for (const side of [-1, 0, 1]) {
    const ports = node.cables
        .filter((port) => port.peer.isBox && Math.sign(port.peer.level - node.level) === side)
        .sort((a, b) => a.peer.place - b.peer.place || lowerEnd(a) - lowerEnd(b));
    ports.forEach((port, at) => {
      port.end = {x: x + (width * (at + 0.5)) / ports.length, y: side < 0 ? y + height : y};
    });
  }
}
