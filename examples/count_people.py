"""Count the people in a zone and across a line, with supervision: python count_people.py VIDEO"""

import itertools
import sys

import numpy as np
import supervision as sv

import pedcore


class Linker:
    """Gives a box the identity of the recent box that it overlaps most. In a crowd, use a real tracker."""

    def __init__(self, patience: int = 10) -> None:
        self.patience = patience
        self.tracks: dict[int, tuple[np.ndarray, int]] = {}  # by identity: the last box, and its frame
        self.identities = itertools.count()

    def link(self, xyxy: np.ndarray, index: int) -> np.ndarray:
        self.tracks = {key: track for key, track in self.tracks.items() if index - track[1] <= self.patience}
        free = {key: box for key, (box, _) in self.tracks.items()}
        identities = []
        for box in xyxy:
            overlap, key = max(((sv.box_iou(box, last), key) for key, last in free.items()), default=(0, 0))
            key = key if overlap > 0.2 else next(self.identities)
            free.pop(key, None)
            self.tracks[key] = box, index
            identities.append(key)
        return np.array(identities, int)


def main(video: str) -> None:
    linker = Linker()
    for frame, found in pedcore.Detector(filter="motion").stream(video):
        if frame.index == 0:  # the zone is the right half, and the line is its left edge
            height, width = frame.image.shape[:2]
            middle = width // 2
            zone = sv.PolygonZone(np.array([(middle, 0), (width, 0), (width, height), (middle, height)]))
            line = sv.LineZone(sv.Point(middle, height), sv.Point(middle, 0), [sv.Position.BOTTOM_CENTER])
        people = sv.Detections(
            found.xyxy,
            confidence=found.scores,
            class_id=np.zeros(len(found), int),
            tracker_id=linker.link(found.xyxy, frame.index),
        )
        line.trigger(people)
        inside = zone.trigger(people).sum()
        print(f"{frame.time:.1f} s: {inside} in the zone, {line.out_count} went right, {line.in_count} went left")


if __name__ == "__main__":
    main(sys.argv[1])
