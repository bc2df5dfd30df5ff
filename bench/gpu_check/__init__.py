"""Tests and timings on a real GPU. docs/gpu-testing.md describes them."""
