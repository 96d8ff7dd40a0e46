"""What a tone core measures about its own result, and the flags that follow."""
