"""Results as a bag that can be cited: packing it, checking it, and depositing it."""
