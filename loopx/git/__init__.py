"""Every git command that loopx runs."""
