"""Data synthesis, training and evaluation. Not part of the extension."""
