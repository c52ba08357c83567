"""The Generate stage: produces candidates, by beam search or by extracting sentences."""
