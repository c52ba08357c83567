"""Plans training from the compiler's output, for this machine or for one that is not here."""
