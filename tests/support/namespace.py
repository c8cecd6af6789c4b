"""A network namespace of a test's own, which needs no root."""

import shlex
import socket
import subprocess
import sys

# A socket stays in the namespace where it was made, whoever uses it.
SOCKET_MAKER = """
import socket
channel = socket.socket(fileno=0)
while channel.recv(1):
    with socket.socket() as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
"""


class Namespace:
    def __init__(self):
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.holder = subprocess.Popen(["unshare", "-rn", sys.executable, "-c", SOCKET_MAKER],
                                           stdin=theirs)
        self.sockets = []
        # Once it answers it has left the machine's own namespace, and may be entered.
        self.socket()
        self.enter = ["nsenter", "--target", str(self.holder.pid), "--user", "--net",
                      "--preserve-credentials"]

    def socket(self):
        """A TCP socket. Its timeout only keeps a failure from hanging."""
        self.channel.send(b".")
        descriptors = socket.recv_fds(self.channel, 1, 1)[1]
        assert descriptors, "`unshare -rn` failed"
        self.sockets.append(socket.socket(fileno=descriptors[0]))
        self.sockets[-1].settimeout(120)
        return self.sockets[-1]

    def __call__(self, command):
        return subprocess.run([*self.enter, *command.split()], check=True, capture_output=True,
                              text=True).stdout

    def wrap(self, program, script):
        """Writes a script that runs the program in here."""
        script.write_text(f'#!/bin/sh\nexec {shlex.join([*self.enter, str(program)])} "$@"\n')
        script.chmod(0o755)
        return script

    def tcp_counters(self):
        tables = self("cat /proc/net/snmp /proc/net/netstat")
        lines = [line.split()[1:] for line in tables.splitlines() if line.startswith("Tcp")]
        return {name: int(value) for names, values in zip(lines[::2], lines[1::2])
                for name, value in zip(names, values)}

    def close(self):
        for each in [*self.sockets, self.channel]:
            each.close()
        self.holder.wait()
