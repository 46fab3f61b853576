"""Timings of the installed agentcli against a scripted model on loopback."""
