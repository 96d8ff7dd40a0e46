"""The frozen Design of each method, with its integer golden model."""
