"""Rules, the readable models made of them, and their text."""
