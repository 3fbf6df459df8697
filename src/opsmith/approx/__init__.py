"""Mathematical functions written over the primitives, for every dtype, width and device."""
