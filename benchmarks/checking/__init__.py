"""The accuracy and cost of the checkers, and the fitting of their weights."""
