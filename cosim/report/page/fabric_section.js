// The section "Fabric": its pictures and tables, and which node or finding they show.

const LEAST_SHARE_SHOWN = 0.005;
const MOST_PORTS_LISTED = 200;

class FabricSection {
  constructor(layout, faults) {
    const {fabric} = layout;
    Object.assign(this, {fabric, layout, faults});
    this.roots = new Set(data.findings.filter(({kind}) => kind === "congestion-root")
        .flatMap(({ports}) => ports).map((ref) => fabric.port(ref)).filter(Boolean));
    const blank = MEASURES.filter(
        ({key}) => fabric.ports.every((port) => port[key] < LEAST_SHARE_SHOWN));
    // One picture stays even without traffic, since it shows the cables.
    const measures = blank.length === MEASURES.length
        ? MEASURES.slice(0, 1) : MEASURES.filter((measure) => !blank.includes(measure));
    byId("pictures").className = layout.isNarrow && measures.length > 1 ? "columns" : "";
    byId("port-tables").classList.toggle("columns",
                                         fabric.nodes.every(({name}) => name.length < 20));
    this.pictures =
        measures.map((measure) => new FabricPicture(byId("pictures"), layout, measure, this));

    const hasStruck = faults.some((fault) => fault.hasStruck);
    this.widen = element("input", {type: "checkbox", onchange: () => this.resize()});
    byId("fabric-key").append(
        `${layout.description} Each half of a cable has the colour of the port that sends from ` +
            "that end. ",
        this.roots.size > 0 ? "Rings mark roots of congestion. " : "",
        hasStruck ? "Crosses mark faults. " : "",
        blank.length > 0 ? `No port ${blank.map(({never}) => never).join(" or ")} for as much as ` +
            "0.5% of the time. " : "",
        "Point for figures; click a node to see it alone. ",
        element("label", {}, this.widen, " Enlarge until every switch has a label"));
    if (faults.length > 0) {
      byId("fault-table").append(faultTable(faults, (node, text) => this.link(node, text)));
    }
    addEventListener("resize", () => this.resize());
  }

  get finding() {
    return this.previewed ?? this.pinned;
  }

  // Choosing a node or a finding a second time goes back to the whole fabric.
  choose(node) {
    this.show(node === this.focus ? undefined : node, undefined);
  }

  pin(finding) {
    this.show(undefined, finding === this.pinned ? undefined : finding);
    if (this.pinned) {
      this.pictures[0].canvas.scrollIntoView({block: "nearest"});
    }
  }

  preview(finding) {
    this.previewed = finding;
    this.draw();
  }

  show(focus, pinned) {
    this.pinned?.box.classList.remove("pinned");
    pinned?.box.classList.add("pinned");
    Object.assign(this, {focus, pinned, previewed: undefined});
    this.draw();
  }

  resize() {
    const room = this.pictures[0].canvas.parentElement.clientWidth;
    this.width = this.widen.checked ? Math.max(this.layout.labelledWidth, room) : room;
    this.height = this.layout.arrange(this.width);
    this.widen.parentElement.hidden = !this.widen.checked &&
        (this.layout.labelledWidth <= room || this.fabric.switches.every(({label}) => label));
    this.draw();
  }

  draw() {
    this.pictures.forEach((picture) => picture.draw(this.width, this.height));
    byId("port-tables").replaceChildren(...this.portTables());
  }

  link(node, text) {
    return element("button", {onclick: () => this.choose(node)}, text);
  }

  portTable(caption, ports) {
    const link = (port) => this.link(port.node, port.name);
    return table(caption, ["Port", "To", "Link", "Sending", "Stalled", "Discards"], 2,
                 ports.map((port) => [link(port), link(port.back), port.rate, percent(port.load),
                                      percent(port.stalled), withCommas(port.discards)]));
  }

  portTables() {
    const {focus, finding, roots} = this;
    if (finding) {
      const {kind, ports} = finding;
      const cut = ports.size > MOST_PORTS_LISTED
          ? `, the first ${MOST_PORTS_LISTED} of ${withCommas(ports.size)}` : "";
      return [this.portTable(`Ports of the ${kind} finding${cut}`,
                             [...ports].slice(0, MOST_PORTS_LISTED))];
    }
    if (focus) {
      return [this.portTable(`Out of ${focus.name}`, focus.ports.flat()),
              this.portTable(`Into ${focus.name}`, focus.ports.flat().map((port) => port.back))];
    }
    const titles = {load: "Busiest ports", stalled: "Most stalled ports"};
    return Object.entries(titles).flatMap(([key, title]) => {
      const ports = this.fabric.ports.filter((port) => port[key] >= LEAST_SHARE_SHOWN)
          .sort((a, b) => b[key] - a[key] || roots.has(b) - roots.has(a));
      return ports.length > 0 ? [this.portTable(title, ports.slice(0, 5))] : [];
    });
  }
}
