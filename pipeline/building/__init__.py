"""What the stages share: assembling the module, compiling it, and inspecting a binary."""
