"""The built-in network, its sampling and its optimiser as machine code for the processor.

The torch code in the modules above defines each of them, and runs wherever these do not apply.
"""
