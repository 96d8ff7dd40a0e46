"""The spectral carrier core: lags, a mixer, and a search for the line of a power."""
