"""Item-based neighbours, and the time weights of Ding and Li (2005)."""
