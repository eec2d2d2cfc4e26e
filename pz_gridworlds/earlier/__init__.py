"""What opens the data that earlier releases stored. Nothing else knows of the past."""
