"""Tests that need a Docker engine: the images by themselves, and Berth on kind. See docs/kind.md."""
