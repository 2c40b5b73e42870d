"""A paper's command under torchrun, on the loopback interface."""

import os
import socket
import subprocess
import sys


def on_two_processes(package, *arguments):
    """What the command prints."""
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1], "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [*launch, "--local-addr=127.0.0.1", "-m", package, *map(str, arguments)],
        env={**os.environ, **loopback},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
