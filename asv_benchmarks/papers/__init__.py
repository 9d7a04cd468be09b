"""The experiments of the two papers behind cksl. docs/papers.md has the protocol and results."""
