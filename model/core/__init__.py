"""What every kind of core shares: its Design, its interface and flags, and measuring its error."""
