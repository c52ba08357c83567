"""Small models trained from scratch on real news."""
