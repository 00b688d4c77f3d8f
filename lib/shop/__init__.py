"""Product-to-product rules from a click log (Petrik & Luss 2016, section 6)."""
