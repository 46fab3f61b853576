"""Kinds of agent, as data."""
