"""A paper's command on two processes, on the loopback interface."""

import os
import socket
import subprocess
import sys


def torchrun():
    return ["torch.distributed.run", "--standalone", "--nproc-per-node=2", "--local-addr=127.0.0.1"]


def accelerate():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = ["--main_process_ip=127.0.0.1", f"--main_process_port={probe.getsockname()[1]}"]
    # --multi_gpu is the launcher that starts several processes, with or without a GPU.
    return ["accelerate.commands.launch", "--multi_gpu", "--num_processes=2", *address]


def on_two_processes(package, *arguments, launcher=torchrun):
    """What the command prints."""
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1], "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-m", *launcher(), "-m", package, *map(str, arguments)],
        env={**os.environ, **loopback},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
