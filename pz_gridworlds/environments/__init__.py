"""The interfaces that users step: PettingZoo's two, and the batch."""
