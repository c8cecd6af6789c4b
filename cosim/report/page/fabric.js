// A fabric's nodes, ports and servers, from the data of report_html.cpp.

const MOST_NAME_LENGTH = 24;

class Fabric {
  constructor({nodes, ports, servers}) {
    this.nodes = nodes.map(([name, role]) => ({name, brief: name, role, ports: []}));
    this.ports = ports.map(([node, number, peer, peerNumber, rate, load, stalled, discards]) => {
      const port = {node: this.nodes[node], number, peer: this.nodes[peer], rate, load, stalled,
                    discards, name: `${nodes[node][0]}:${number}`};
      port.node.ports[number] = port;
      return Object.assign(port, {peerNumber});
    });
    for (const port of this.ports) {
      port.back = port.peer.ports[port.peerNumber];
    }
    for (const node of this.nodes) {
      // Adapters inside switches carry no flows.
      node.cables = node.ports.filter((port) => port.peer.role !== "inner");
      node.peerSwitches = new Set(node.cables.map((port) => port.peer)
          .filter((peer) => peer.role === "switch" && peer !== node));
    }
    [this.switches, this.hosts] =
        ["switch", "host"].map((role) => this.nodes.filter((node) => node.role === role));
    for (const kind of [this.switches, this.hosts]) {
      briefLabels(kind.map(({name}) => name), MOST_NAME_LENGTH)
          .forEach((brief, at) => (kind[at].brief = brief));
    }
    for (const [name, members] of servers) {
      const adapters = members.map((node) => this.nodes[node]);
      const server = {name, adapters};
      adapters.forEach((node, rail) => Object.assign(node, {server, rail}));
    }
  }

  // Undefined for a port without a cable.
  port([node, number]) {
    return this.nodes[node].ports[number];
  }

  // Switches are drawn as boxes. A host is a box too, or else two cells at its switch.
  chooseBoxes(hostsAreCells) {
    this.hostsAreCells = hostsAreCells;
    for (const node of this.nodes) {
      node.isBox = node.role === "switch" || (node.role === "host" &&
          (!hostsAreCells || node.cables.some((port) => port.peer.role !== "switch")));
    }
    this.boxes = this.nodes.filter((node) => node.isBox);
    for (const node of this.boxes) {
      node.cells = node.cables.filter((port) => !port.peer.isBox);
      node.links = node.cables.filter((port) => port.peer.isBox);
      node.neighbours = [...new Set(node.links.map((port) => port.peer))];
    }
  }
}
