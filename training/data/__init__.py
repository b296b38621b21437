"""Panoramas, skies and shards, and the training pictures that are made from them."""
