"""The commands that write, score and judge summaries."""
