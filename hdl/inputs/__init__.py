"""What stands between the input pins and the frames."""
