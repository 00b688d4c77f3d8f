"""MDP policies that see only an observation of the state (Petrik & Luss 2016, sections 3 to 5)."""
