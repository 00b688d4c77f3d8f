"""Typed comments: reading what a person asks for, and searching a catalogue by it."""
