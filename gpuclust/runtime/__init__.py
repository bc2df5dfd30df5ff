"""Threads, memory, checkpoints and compilation: how work runs on this machine."""
