"""The parts of `lock`: what the recipe pins, the toolchain, module selection, and the proof of alignment."""
