// Recognises a torus, a dragonfly or rails from the cables, whatever the names and port numbers.
// Unlike the routing engines, a picture can do with a shape that lacks a few cables.

const LEAST_SHARE_OF_CABLES = 0.75;
const MOST_ORIGINS_TRIED = 24;

const countPeers = (switches) => switches.reduce((sum, node) => sum + node.peerSwitches.size, 0);
const sharedPeers = (one, other) =>
  [...one.peerSwitches].filter((node) => other.peerSwitches.has(node));

// The switches of a ring through `origin` and its neighbour `first`. A way goes straight on where
// it makes no square, that is where the switches before and after have one neighbour in common.
function straightRing(origin, first) {
  const ring = [origin];
  for (let here = first; here !== origin;) {
    const before = ring.at(-1);
    const ahead = [...here.peerSwitches].filter(
        (node) => node !== before && sharedPeers(before, node).length === 1);
    if (ahead.length !== 1 || ring.includes(here)) {
      return undefined;
    }
    ring.push(here);
    [here] = ahead;
  }
  return ring;
}

// A ring of four is itself a square, and so the same as two rings of two. Port numbers decide: a
// cable arrives at the port by which its ring leaves in the other direction.
function shortRing(origin, first, free) {
  const arrival = origin.cables.find((port) => port.peer === first).peerNumber;
  const hinted = origin.ports[arrival]?.peer;
  const last = free.has(hinted) ? hinted : [...free].find((node) => node !== first) ?? first;
  const opposite = sharedPeers(first, last).find((node) => node !== origin);
  return last === first || !opposite ? [origin, first] : [origin, first, opposite, last];
}

// One ring through `origin` for each dimension, in the order of its ports.
function ringsThrough(origin) {
  const free = new Set(origin.peerSwitches);
  const rings = new Map();
  for (const find of [straightRing, shortRing]) {
    for (const first of free) {
      const ring = find(origin, first, free);
      if (ring) {
        rings.set(first, ring);
        ring.forEach((node) => free.delete(node));
      }
    }
  }
  return [...origin.peerSwitches].filter((node) => rings.has(node)).map((node) => rings.get(node));
}

// Spreads from the rings through `origin`: a place goes to the switch with the most cables to the
// places around it.
function torusAround(origin, switches) {
  const rings = ringsThrough(origin);
  const sizes = rings.map((ring) => ring.length);
  const strides = sizes.map((_, at) => sizes.slice(0, at).reduce((all, size) => all * size, 1));
  if (strides.at(-1) * sizes.at(-1) !== switches.length) {
    return undefined;
  }
  const coordinates = (place) => sizes.map((size, at) => Math.floor(place / strides[at]) % size);
  const around = (place) => [...new Set(coordinates(place).flatMap((own, at) =>
    [1, sizes[at] - 1].map((step) => place + (((own + step) % sizes[at]) - own) * strides[at])))];
  const grid = [];
  const placeOf = new Map();
  const put = (node, place) => placeOf.set((grid[place] = node), place);
  rings.forEach((ring, at) => ring.forEach((node, step) => put(node, step * strides[at])));
  for (let before = 0; before < placeOf.size;) {
    before = placeOf.size;
    for (const place of [...switches.keys()].filter((open) => !grid[open])) {
      const peers = around(place).flatMap((near) => [...grid[near]?.peerSwitches ?? []]);
      const [best, next] = groupBy(peers.filter((node) => !placeOf.has(node)), (node) => node)
          .sort((a, b) => b[1].length - a[1].length);
      if (best?.[1].length > (next?.[1].length ?? 1)) {
        put(best[0], place);
      }
    }
  }
  const leastEnds = around(0).length * switches.length * LEAST_SHARE_OF_CABLES;
  const fits = (node) => placeOf.has(node) &&
      [...node.peerSwitches].every((peer) => around(placeOf.get(node)).includes(placeOf.get(peer)));
  if (!switches.every(fits) || countPeers(switches) < leastEnds) {
    return undefined;
  }
  return {sizes, grid, coordinatesOf: (node) => coordinates(placeOf.get(node))};
}

// The `sizes` of its rings, its switches as a `grid` whose first dimension runs fastest, and
// `coordinatesOf(node)`. A missing cable near the origin misleads, so several are tried.
function findTorus(switches) {
  const most = switches.reduce((count, node) => Math.max(count, node.peerSwitches.size), 0);
  const whole = switches.filter((node) => node.peerSwitches.size === most);
  const step = Math.ceil(whole.length / MOST_ORIGINS_TRIED);
  const couldBe = most > 0 && 3 ** (most / 2) <= switches.length;  // rings of three are densest
  for (let at = 0; couldBe && at < whole.length; at += step) {
    const torus = torusAround(whole[at], switches);
    if (torus) {
      return torus;
    }
  }
  return undefined;
}

// Groups in which every two switches have a cable, or nearly so. `bond(first, other)` says how
// likely it is that a neighbour of a group's first switch belongs to the group.
function gatherCliques(switches, bond) {
  const free = new Set(switches);
  const groups = [];
  for (const first of free) {
    const group = [];
    const cablesToGroup = new Map();
    for (let next = first; next;) {
      group.push(next);
      free.delete(next);
      for (const peer of next.peerSwitches) {
        cablesToGroup.set(peer, (cablesToGroup.get(peer) ?? 0) + 1);
      }
      const least = group.length > 2 ? group.length - 1 : group.length;
      [next] = [...cablesToGroup].filter(([node, cables]) => free.has(node) && cables >= least)
          .map(([node, cables]) => ({node, cables, bond: bond(first, node)}))
          .sort((a, b) => b.cables - a.cables || b.bond - a.bond).map(({node}) => node);
    }
    groups.push(group);
  }
  return groups;
}

// Its groups, which are of one size and have cables to each other. A full mesh is one group.
function findDragonfly(switches) {
  const isDragonfly = (groups) => {
    const groupOf = new Map(groups.flatMap((group) => group.map((node) => [node, group])));
    const reached = (group) =>
      new Set(group.flatMap((node) => [...node.peerSwitches].map((peer) => groupOf.get(peer))));
    const size = groups[0].length;
    // Pairs with several cables to each other may be leaves and spines.
    const isTree = size === 2 && countPeers(switches) > groups.length * (groups.length + 1);
    return size >= (groups.length >= 3 ? 2 : 4) && !isTree && groups.every((group) =>
      group.length === size && reached(group).size >= groups.length * LEAST_SHARE_OF_CABLES);
  };
  // Shared neighbours tell local cables from global ones, unless the groups are very small.
  for (const bond of [(one, other) => sharedPeers(one, other).length, () => 0]) {
    const groups = gatherCliques(switches, bond);
    if (isDragonfly(groups)) {
      return groups;
    }
  }
  return undefined;
}

// Rails, if most hosts are in servers that spread their adapters over leaves. Returns the units:
// lists of leaves that hold the same servers, in the order of their `rail`.
function findRails({hosts, switches}) {
  const leavesOf = (server) => new Set(server.adapters.flatMap((node) => [...node.peerSwitches]));
  const onRails = new Set(hosts.filter(
      ({server}) => server && leavesOf(server).size > server.adapters.length / 2));
  if (onRails.size * 2 <= hosts.length) {
    return undefined;
  }
  const units = [];
  for (const leaf of switches) {
    const adapters = leaf.cables.map((port) => port.peer).filter((node) => onRails.has(node));
    if (adapters.length === 0) {
      continue;
    }
    // A server that lacks an adapter counts its later rails too low.
    const most = Math.max(...adapters.map(({server}) => server.adapters.length));
    [[leaf.rail]] = groupBy(adapters.filter(({server}) => server.adapters.length === most),
                            ({rail}) => rail).sort((a, b) => b[1].length - a[1].length);
    const servers = new Set(adapters.map(({server}) => server));
    const unit = units.find((other) =>
      [...servers].filter((server) => other.servers.has(server)).length * 2 > servers.size);
    unit?.leaves.push(leaf) ?? units.push({servers, leaves: [leaf]});
  }
  return units.map(({leaves}) => leaves.sort((a, b) => a.rail - b.rail));
}
