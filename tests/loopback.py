"""TensorFlow's and Beam's workers listen on every interface, so they get a network of their own."""

import shutil
import subprocess

import pytest

_UNSHARED = ["unshare", "--map-root-user", "--net", "sh", "-c"]


def in_own_network(script):
    """The command that runs a shell script where there is only loopback."""
    probe = [*_UNSHARED, "ip link set lo up"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs `unshare --net` and `ip`")
    return [*_UNSHARED, f"ip link set lo up; {script}"]
