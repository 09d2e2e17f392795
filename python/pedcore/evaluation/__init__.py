"""Scores for any detector on a labelled data set: miss rate against FPPI, average precision, and their pictures."""

from pedcore.evaluation.ideal import IdealRecall, ideal_recall
from pedcore.evaluation.plots import plot_curves
from pedcore.evaluation.protocol import REASONABLE, Setting, match_boxes
from pedcore.evaluation.report import Report
from pedcore.evaluation.run import evaluate

__all__ = ["REASONABLE", "IdealRecall", "Report", "Setting", "evaluate", "ideal_recall", "match_boxes", "plot_curves"]
