"""The mathematics: each solver sees an operator, labeled rows and their targets."""
