"""Trains the convolutional network with PyTorch."""
