"""The default model beside YOLO, with both held to the instructions that most desktops and small servers have."""

import os
import subprocess
import sys

import numpy as np
import pytest

import pedcore
from pedcore import _core

ONEDNN_NAMES = {"avx2": "AVX2", "avxvnni": "AVX2_VNNI"}
TARGETS = {"YOLO26n": 0.85 * 5, "YOLO11n": 0.85 * 5}
# oneDNN reads its cap once, so the peer has a process of its own. It searches the photos for each line that it is sent.
PEER = """
import importlib, sys, cv2, numpy
cv2.setNumThreads(1)
sys.path.insert(0, sys.argv[1])
detect, photos = importlib.import_module(sys.argv[2]).detect, numpy.load(sys.argv[3])
for _ in sys.stdin:
    print(sum(len(detect(photo, 640)) for photo in photos), flush=True)
"""


@pytest.mark.parametrize("peer", TARGETS)
@pytest.mark.parametrize("instruction_set", sorted({*ONEDNN_NAMES} & {*_core.instruction_sets()}), indirect=True)
def test_everyday_capped(versus, everyday, data_dir, tmp_path, instruction_set, peer):
    np.save(photos := tmp_path / "photos.npy", everyday)
    command = [sys.executable, "-c", PEER, data_dir / "peers", peer.lower(), photos]
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": ONEDNN_NAMES[instruction_set]}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def theirs():
            print(file=child.stdin, flush=True)
            assert int(child.stdout.readline()) > 0

        theirs()  # It compiles the model.
        versus(lambda: list(map(pedcore.detect, everyday)), theirs, peer, TARGETS[peer], items=len(everyday))
