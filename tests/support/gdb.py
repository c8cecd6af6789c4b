"""For tests that debug firmware."""

import shlex
import socket
import subprocess


def frame(payload):
    return b"$%s#%02x" % (payload, sum(payload) % 256)


class Target:
    """The simulator under --gdb, once it has said how to connect."""

    def __init__(self, verbena, *args):
        self.process = subprocess.Popen([verbena.program, *map(str, args)], cwd=verbena.folder,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.command = self.invitation()
        self.address = self.command[-1].removeprefix("target remote ")

    def invitation(self):
        line = self.process.stderr.readline()
        assert " is halted" in line, line
        return shlex.split(self.process.stderr.readline())

    def start_gdb(self, *commands):
        """Runs the command that the simulator printed."""
        options = [word for command in commands for word in ("-ex", command)]
        return subprocess.Popen([*self.command, "-nx", "-batch", *options], text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)

    def gdb(self, *commands):
        return self.start_gdb(*commands).communicate(timeout=120)[0]

    def end(self, status=0):
        said = "".join(self.process.communicate(timeout=120))
        assert self.process.returncode == status, said
        return said


class Client:
    """GDB's remote protocol by hand."""

    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(120)
        self.socket.connect(address)
        self.input = self.socket.makefile("rb")

    def reply(self):
        packet = b""
        while packet[-3:-2] != b"#":
            byte = self.input.read(1)
            assert byte, "the simulator hung up"
            packet += byte
        packet = packet.lstrip(b"+-")
        assert packet == frame(packet[1:-3])
        return packet[1:-3].decode()

    def send(self, payload):
        self.socket.sendall(frame(payload.encode("latin-1")))

    def __call__(self, payload):
        self.send(payload)
        return self.reply()

    def monitor(self, command):
        text, reply = "", self("qRcmd," + command.encode().hex())
        while reply != "OK":
            text += bytes.fromhex(reply[1:]).decode()
            reply = self.reply()
        return text

    def close(self):
        self.input.close()
        self.socket.close()
