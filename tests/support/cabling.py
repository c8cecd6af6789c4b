"""A generated fabric as ibnetdiscover prints it, in which a test can plant faults."""

import re
from dataclasses import dataclass

NODE = re.compile(r'(Switch|Ca)\s+(\d+) "(\w+)"\s+# "([^"]*)"')
CABLE = re.compile(r'\[(\d+)\].*?"(\w+)"\[(\d+)\].* (\d+x\w+)')


@dataclass
class Node:
    is_switch: bool
    ports: int
    guid: str
    description: str


class Cabling:
    """`cables` maps each end, a node's name and a port, to the far end and the rate."""

    def __init__(self, verbena, generator):
        self.nodes, self.cables = {}, {}
        for line in verbena("topo", generator, "--write").stdout.splitlines():
            if match := re.match(r"(?:switch|ca)guid=0x(\w+)", line):
                guid = match[1].zfill(16)
            elif match := NODE.match(line):
                name = match[3]
                self.nodes[name] = Node(match[1] == "Switch", int(match[2]), guid, match[4])
            elif match := CABLE.match(line):
                self.cables[name, int(match[1])] = (match[2], int(match[3])), match[4]
        self.hosts = [name for name, node in self.nodes.items() if not node.is_switch]

    def far_end(self, end):
        return self.cables[end][0]

    def trunks(self):
        return [end for end, (far, _) in self.cables.items()
                if end < far and self.nodes[end[0]].is_switch and self.nodes[far[0]].is_switch]

    def connect(self, one, other, rate):
        self.cables[one], self.cables[other] = (other, rate), (one, rate)

    def pull(self, end):
        del self.cables[self.cables.pop(end)[0]]

    def _lid(self, name):
        return list(self.nodes).index(name) + 1

    def dump(self):
        text = ""
        for name, node in self.nodes.items():
            own_lid = f"lid {self._lid(name)} lmc 0"
            text += (f'\nswitchguid=0x{node.guid}\nSwitch {node.ports} "{name}" # "{name}" '
                     f'base port 0 {own_lid}\n' if node.is_switch else
                     f'\ncaguid=0x{node.guid}\nCa {node.ports} "{name}" # "{node.description}"\n')
            for port in range(1, node.ports + 1):
                if (name, port) in self.cables:
                    (far, far_port), rate = self.cables[name, port]
                    text += (f'[{port}] "{far}"[{far_port}] # {"" if node.is_switch else own_lid} '
                             f'"{self.nodes[far].description}" lid {self._lid(far)} {rate}\n')
        return text

    def port_to(self, switch, neighbour):
        return next(port for (name, port), (far, _) in self.cables.items()
                    if (name, far[0]) == (switch, neighbour))

    def two_level_routes(self, spine_of):
        """By switch and host, the exit. Routes between leaves cross `spine_of(host)`."""
        routes = {name: {} for name, node in self.nodes.items() if node.is_switch}
        for host in self.hosts:
            leaf = self.far_end((host, 1))[0]
            for switch, table in routes.items():
                towards = (host if switch == leaf else
                           spine_of(host) if switch.startswith("leaf") else leaf)
                table[host] = self.port_to(switch, towards)
        return routes

    def ibroute(self, routes):
        return "".join(
            f"Unicast lids [0x0-{len(self.nodes):#x}] of switch Lid {self._lid(switch)} "
            f"guid 0x{self.nodes[switch].guid} ({switch}):\n"
            + "".join(f"{self._lid(host):#06x} {port:03}\n" for host, port in table.items())
            + f"{len(table)} valid lids dumped\n" for switch, table in routes.items())
