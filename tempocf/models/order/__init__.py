"""Matrix factorisation, and the temporal-order models of Karatzoglou (2011)."""
