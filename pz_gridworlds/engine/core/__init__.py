"""How plain Python becomes machine code: records, their memory, and compilation."""
