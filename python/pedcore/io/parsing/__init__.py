"""What the readers of labels and of results share: text, tables, image names and classes."""
