"""What planners share: the rules of a goal, and what a design costs in hardware."""
