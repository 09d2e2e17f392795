"""Train on your own photos, and see what it gained: python train_own.py TRAINING_SET TEST_SET MODEL.npz [KIND]"""

import sys

import pedcore


def main(training_set: str, test_set: str, model_file: str, kind: str = "network") -> None:
    pedcore.train(training_set, kind=kind).save(model_file)
    for model in ("default", model_file):
        report = pedcore.evaluate(pedcore.load_dataset(test_set), pedcore.Detector(model))
        print(f"{model}: average precision {report.average_precision:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
