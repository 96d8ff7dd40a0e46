"""How a window is cut into frames, what a frame gives, and how frames are joined."""
