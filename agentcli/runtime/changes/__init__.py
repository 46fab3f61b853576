"""What runs did to files: recording, worktrees and undo."""
