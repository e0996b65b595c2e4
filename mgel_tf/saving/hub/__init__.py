"""Reads checkpoints of the Hugging Face hub, or folders like them, into plain arrays."""
