"""Labelled pictures, and the formats that hold their labels."""
