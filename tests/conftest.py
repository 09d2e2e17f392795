import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

import pedcore

settings.register_profile(
    "pedcore",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("pedcore")


@pytest.fixture(scope="session")
def photo_path():
    """The embedded street frame."""
    return Path(pedcore.__file__).parent / "data" / "demo.jpg"


@pytest.fixture(scope="session")
def photo(photo_path):
    """The embedded street frame as read-only RGB."""
    with Image.open(photo_path) as image:
        return np.asarray(image)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Self-signed, each with its key: two for this host, and one for another name."""
    paths = {}
    for name, host in {"ours": "IP:127.0.0.1", "stranger": "IP:127.0.0.1", "elsewhere": "DNS:camera.invalid"}.items():
        paths[name] = path = tmp_path_factory.mktemp("tls") / "both.pem"
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout -"
        command += f" -addext subjectAltName={host}"
        path.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    return paths
