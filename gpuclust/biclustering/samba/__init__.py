"""SAMBA as published: graph -> weights -> seeds -> improve -> select -> significance."""
