"""Keep the alignment from explaining filler by actions that the verifier lets pass."""
